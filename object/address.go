package object

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Instance is the address of an instance of a module: apps.<module>.<key>.
type Instance struct {
	Module, Key string
}

// ParseInstance reads apps.M.I, in which a name may also be written ["name"].
func ParseInstance(text string) (Instance, error) {
	path, ok := splitAddress(text)
	if !ok || len(path) != 3 || path[0] != "apps" {
		return Instance{}, fmt.Errorf("%q is not an instance: write apps.<module>.<instance>", text)
	}
	return Instance{path[1], path[2]}, nil
}

// String gives apps.<module>.<key>.
func (i Instance) String() string { return "apps" + selector(i.Module) + selector(i.Key) }

// Compare orders instances by module and key.
func (i Instance) Compare(other Instance) int {
	return cmp.Or(strings.Compare(i.Module, other.Module), strings.Compare(i.Key, other.Key))
}

// Need returns the address of one of the instance's needs, such as
// Need("http") or Need("volume", "data").
func (i Instance) Need(path ...string) Need { return Need{Instance: i}.Need(path...) }

// MarshalText gives the printed form, which is empty for the zero instance.
func (i Instance) MarshalText() ([]byte, error) { return marshal(i) }

// UnmarshalText reads what MarshalText gives.
func (i *Instance) UnmarshalText(text []byte) error { return unmarshal(i, text, ParseInstance) }

// Need is the address of a need: apps.M.I.needs.<key>[.<name>]. A need of a
// fulfilment goes on from the need that it fulfils: apps.M.I.needs.http.needs.dns.
type Need struct {
	Instance Instance
	// Path is the printed form of what follows the instance: ".needs.http".
	Path string
}

// ParseNeed reads the address of a need.
func ParseNeed(text string) (Need, error) {
	path, ok := splitAddress(text)
	if !ok || len(path) < 5 || path[0] != "apps" || path[3] != "needs" {
		return Need{}, fmt.Errorf("%q is not a need: write apps.<module>.<instance>.needs.<contract>", text)
	}
	return Instance{path[1], path[2]}.Need(path[4:]...), nil
}

// Need returns the address of a need that this need's fulfilment has.
func (n Need) Need(path ...string) Need {
	n.Path += ".needs"
	for _, name := range path {
		n.Path += selector(name)
	}
	return n
}

// String gives the whole address.
func (n Need) String() string { return n.Instance.String() + n.Path }

// Compare orders needs by instance and path.
func (n Need) Compare(other Need) int {
	return cmp.Or(n.Instance.Compare(other.Instance), strings.Compare(n.Path, other.Path))
}

// MarshalText gives the printed form, which is empty for the zero need.
func (n Need) MarshalText() ([]byte, error) { return marshal(n) }

// UnmarshalText reads what MarshalText gives.
func (n *Need) UnmarshalText(text []byte) error { return unmarshal(n, text, ParseNeed) }

// Provider is what a reference points to: an instance, or, when Contract is
// set, the compiler's own impl.<Contract>.<Impl>.
type Provider struct {
	Instance       Instance
	Contract, Impl string
}

// ParseProvider reads apps.M.I or impl.C.N.
func ParseProvider(text string) (Provider, error) {
	path, ok := splitAddress(text)
	switch {
	case ok && len(path) == 3 && path[0] == "apps":
		return Provider{Instance: Instance{path[1], path[2]}}, nil
	case ok && len(path) == 3 && path[0] == "impl":
		return Provider{Contract: path[1], Impl: path[2]}, nil
	}
	return Provider{}, fmt.Errorf("%q is not a provider: write apps.<module>.<instance> or impl.<contract>.<name>", text)
}

// String gives the reference.
func (p Provider) String() string {
	if p.Contract != "" {
		return "impl" + selector(p.Contract) + selector(p.Impl)
	}
	return p.Instance.String()
}

// MarshalText gives the printed form, which is empty for the zero provider.
func (p Provider) MarshalText() ([]byte, error) { return marshal(p) }

// UnmarshalText reads what MarshalText gives.
func (p *Provider) UnmarshalText(text []byte) error { return unmarshal(p, text, ParseProvider) }

// selector prints one step of an address. Only a name that would read as
// several steps, or as none, is quoted.
func selector(name string) string {
	if name == "" || strings.ContainsAny(name, ".[]\" \t\r\n") {
		return "[" + strconv.Quote(name) + "]"
	}
	return "." + name
}

var step = regexp.MustCompile(`^(?:\.([^.\[\]" \t\r\n]+)|\[("(?:[^"\\]|\\.)+")\])`)

func splitAddress(text string) (path []string, ok bool) {
	for rest := "." + text; rest != ""; {
		match := step.FindStringSubmatch(rest)
		if match == nil {
			return nil, false
		}
		name := match[1]
		if name == "" {
			var err error
			if name, err = strconv.Unquote(match[2]); err != nil {
				return nil, false
			}
		}
		path, rest = append(path, name), rest[len(match[0]):]
	}
	return path, true
}

type address interface {
	comparable
	fmt.Stringer
}

func marshal[A address](a A) ([]byte, error) {
	var zero A
	if a == zero {
		return []byte{}, nil
	}
	return []byte(a.String()), nil
}

func unmarshal[A address](into *A, text []byte, parse func(string) (A, error)) (err error) {
	var read A
	if len(text) > 0 {
		read, err = parse(string(text))
	}
	*into = read
	return err
}
