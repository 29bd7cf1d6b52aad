package bind

import (
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// Builtins is the part of the catalog that is written in Go. None of it applies
// to a contract that a local one shadows.
//
// Its functions are pure, are called from several goroutines at once, and leave
// their arguments unchanged. They are also called while values are not known:
// a lang.Pending may stand for any value, and under the key lang.More in any struct.
type Builtins struct {
	// Providers holds impl.* providers, beside those in package modules.
	Providers map[object.Provider]Provider
	// Defaults gives a contract's default providers, in order of preference.
	Defaults map[string][]object.Provider
	// Checks replaces the check of a contract's options against its files.
	Checks map[string]Check
	// Service fulfils `service` for an instance whose runtime has ports.
	Service Provider
}

// Check returns a need's options with their defaults, and what is wrong with
// them. A problem has no Range, and its Path starts inside the options. It is
// called with known values only: pending ones are left out and put back after,
// and problems at, above or below them are dropped.
type Check func(options map[string]any) (map[string]any, []lang.Problem)

// Provider answers a need. The conditions in unmet read after "requires", such as
// "an image". It returns the facts that it can tell even when some are unmet or
// options are pending. The objects are for the caller of Resolve to make.
type Provider func(Request) (facts map[string]any, unmet []string)

// Request is one need, as its provider sees it.
type Request struct {
	Options  map[string]any
	Consumer Consumer
	// Runtime is set for Service. It is the providing instance's runtime need,
	// with its facts among the options.
	Runtime *Request
}

// Consumer says whom a need is fulfilled for.
type Consumer struct {
	Name, Namespace string
	// Key is the need's own name, and ID a DNS label that no other need has.
	Key, ID string
	// ObjectName is the default name of the objects made for the need.
	ObjectName string
}
