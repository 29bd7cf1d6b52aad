package lang

import (
	"context"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/object"
)

// Options say what to load.
type Options struct {
	// Dir is the tree's folder.
	Dir string
	// Vars replace declared vars, by dotted name. Each is read as its var's type.
	Vars map[string]string
	// Overlay holds text to use in place of what is on disk, by absolute path.
	Overlay map[string][]byte
	// Fetch gives the top folder of a source, or none if it has reported
	// why not. Without it a source that is not a path is an error.
	Fetch func(ctx context.Context, source Source) (root string, problems diag.List)
	// Cache, when set, keeps work from one run for the next.
	Cache *Cache
	// Plain turns off every shortcut of evaluation. The result is the same.
	Plain bool
	// whole turns off the one of pieces.go, for a test to compare with.
	whole bool
	// Probe, when set, holds values that the tree sees in place of placeholders.
	Probe Probe
	// LeftOut holds the teams that are not to be read, each by its Path or by the name of one of its files.
	LeftOut map[string]LeftOut
	// Holdings, when set, says what a cluster has. It is asked only for a tree with teams.
	Holdings func(object.Cluster) ([]object.Holding, error)
	// Case, when set, makes the tree a test case.
	Case *Case
}

// Source is an entry of `sources` or of cluster.include that is fetched. It has Git and Ref, or OCI and Version.
type Source struct {
	// Module is empty for an include.
	Module        string
	Git, Ref, Dir string
	At            diag.Range
	OCI, Version  string
	Verify        Verify
	// Via is the address of the fetched tree that names it, if one does.
	Via string
}

// Address returns Git or OCI.
func (s Source) Address() string { return s.Git + s.OCI }

// folder names the source's folder in a message.
func (s Source) folder() string {
	if s.Dir != "" {
		return s.Dir
	}
	return "at the top of " + s.Address()
}

// kind names the field that holds the address.
func (s Source) kind() string {
	if s.OCI != "" {
		return "oci"
	}
	return "git"
}

// Verify says who must have signed a source: the holder of Key, or Identity as Issuer vouches for it.
// The zero value asks for no signature.
type Verify struct {
	// Key is a public key in PEM.
	Key              string
	Identity, Issuer string
	// TrustedRoot is the trusted_root.json of a Sigstore other than the public one.
	TrustedRoot string
}

// Values are plain data in which a reference is an object.Provider.
type (
	// Pending stands for a value that is not known yet.
	Pending = ir.Pending
	// Problem is a mistake in data, which its Path places.
	Problem = ir.Problem
	// Place is where a field is written.
	Place = ir.Place
	// Field describes an option or a fact.
	Field = ir.Field
	// Schema types options or facts, and describes them.
	Schema = ir.Schema
	// Contract types a need.
	Contract = ir.Contract
	// Read is a use of a predeclared name.
	Read = ir.Read
)

// More is the key under which a struct holds a Pending while it may still gain fields.
const More = ir.More
