// Package importer writes a tree for what another tool runs. A reader, such as the package flux, fills in a Tree; Write
// lays it out in CUE or HCL, and Report says what was not carried over.
//
// Invariants:
//   - Nothing is written outside the tree's folder, and nothing into one that holds a file.
//   - The same Tree gives the same bytes.
//   - What a reader does not carry over, it names in a Finding.
//   - What a reader copies with CopyFolder or CopyChart has no value that looks secret.
package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/lazy"
)

// A Tree is all that a reader found. Its paths have slashes, and start at the tree's folder.
type Tree struct {
	// Name is cluster.name, and Cluster holds the other fields of cluster.
	Name    string
	Cluster Struct
	Vars    Struct
	Apps    []*App
	// Files holds what the apps read, such as manifests and charts.
	Files    Files
	Findings []Finding
	// Next holds the steps from here to the old tool's retirement.
	Next []Step

	// keys holds the module and key of each app.
	keys map[[2]string]bool
	// secrets holds the values that were taken out of Files, and escaped the files whose dollars were doubled for that.
	secrets []secret
	escaped map[string]bool
	// toCreate names the Secrets that are to hold such values.
	toCreate []string
}

// An App is an instance of a module.
type App struct {
	Module, Key string
	// File is where it is written, without the extension. Apps may share one.
	File      string
	Comment   string
	Fields    Struct
	DependsOn []*App
	// At is the place in the source of what it stands for.
	At diag.Range
}

// Address returns the app's name in plans and in --app.
func (a *App) Address() string { return "apps." + a.Module + "." + a.Key }

// Add adds an app to a folder, in a file of its own. Its key is the first of the names that the module does not have
// yet, or else the last with a number.
func (t *Tree) Add(module, folder string, names ...string) *App {
	if t.keys == nil {
		t.keys = map[[2]string]bool{}
	}
	taken := func(key string) bool { return t.keys[[2]string{module, key}] }
	var key string
	for _, name := range names {
		if key = Label(name); !taken(key) {
			break
		}
	}
	for n, stem := 2, key[:min(len(key), longestLabel-5)]; taken(key); n++ {
		key = fmt.Sprintf("%s-%d", stem, n)
	}
	app := &App{Module: module, Key: key, File: strings.TrimPrefix(folder+"/"+key, "./")}
	t.Apps, t.keys[[2]string{module, key}] = append(t.Apps, app), true
	return app
}

// AddFile adds a file for apps to read.
func (t *Tree) AddFile(name string, content []byte) Path {
	if t.Files == nil {
		t.Files = map[string][]byte{}
	}
	t.Files[name] = content
	return Path(name)
}

const longestLabel = 63

var notInLabel = lazy.Regexp(`[^a-z0-9-]+`)

// Label returns the DNS label nearest to a name.
func Label(name string) string {
	dashed := strings.Trim(notInLabel().ReplaceAllString(strings.ToLower(name), "-"), "-")
	return cmp.Or(strings.TrimRight(dashed[:min(len(dashed), longestLabel)], "-"), "home")
}

// An Effect says how much a finding matters.
type Effect int

// The effects, gravest first.
const (
	// Differs means that the tree does not give the objects that the old tool does.
	Differs Effect = iota
	// Review means that podc behaves otherwise, or that only the cluster or the network can tell.
	Review
	// LeftOut is for the old tool's own objects.
	LeftOut
)

// A Finding is something that was not carried over as it stands. Those with the same Effect, Message and Help are
// reported together, so what tells them apart belongs in Subject.
type Finding struct {
	Effect Effect
	// At is the place in the source. What was read from a cluster has none.
	At diag.Range
	// Subject names the object, as in "HelmRelease web/blog".
	Subject string
	Message string
	// Help says what to do about it.
	Help string
}

var addressLogin = lazy.Regexp(`://[^\s/@:]*:[^\s/@]*@`)

// Note adds findings, unless the tree has them.
func (t *Tree) Note(findings ...Finding) {
	for _, finding := range findings {
		finding.Subject = token().ReplaceAllString(addressLogin().ReplaceAllString(finding.Subject, "://"), "(hidden)")
		if !slices.Contains(t.Findings, finding) {
			t.Findings = append(t.Findings, finding)
		}
	}
}

// Differs reports whether the tree would give other objects than the old tool does.
func (t *Tree) Differs() bool {
	return slices.ContainsFunc(t.Findings, func(f Finding) bool { return f.Effect == Differs })
}

// A Step is something for the user to do next, with the commands that do it in the tree's folder.
type Step struct {
	Text     string
	Commands []string
}
