package compile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"podc.dev/podc/bind"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/base/submodule"
	"podc.dev/podc/internal/kube/manifest"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
)

var errOutsideSource = errors.New("it lies outside the fetched source that names it")

// reach is where a path, and the links and dependencies behind it, may lead.
type reach struct {
	files *lang.Files
	// source is the root of the fetched source that is all of it. Without one, it is all that the tree may read.
	source string
	// team, if set, has all of it in its folder, apart from module, which is the folder of its instance's module.
	team   *lang.Team
	module string
}

// reachOf confines a path that a fetched module has written to that module's source.
func (c *compiler) reachOf(a *app, named bind.Path) reach {
	r := c.confined(reach{files: c.files, source: c.files.SourceRoot(c.files.Abs(named.At.File))}, a, named)
	// The path is traced to the instance, but its module, or one that it is nested in, may have added to it.
	for in := a.Instance; in != nil && r.source == ""; in = in.Parent() {
		if module := in.Module(); module != nil {
			if source := c.files.SourceRoot(c.files.Abs(module.At.File)); source != "" && !c.handsOver(in, named) {
				r.source = source
			}
		}
	}
	return r
}

// handsOver reports whether the instance names a path, or the start of one that goes on downwards.
func (c *compiler) handsOver(in *bind.Instance, named bind.Path) bool {
	for end := len(named.Written); end > 0; end-- {
		start := named.Written[:end]
		if !in.IsGiven(start) {
			continue
		}
		// An option such as path: "/" hands over nothing.
		if filepath.IsAbs(start) && c.files.Confine(start) != nil {
			return false
		}
		return climbs(named.Written) == climbs(start)
	}
	return false
}

// climbs counts the steps of a path that go up.
func climbs(path string) int {
	return len(slices.DeleteFunc(strings.Split(filepath.ToSlash(path), "/"), func(step string) bool { return step != ".." }))
}

// confine returns a path with its links resolved, or as it is if it does not exist.
func (r reach) confine(path string) (string, error) {
	source := r.source
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		source, _ = filepath.EvalSymlinks(source)
	} else {
		resolved = path
	}
	if r.source != "" && !layout.Within(source, resolved) {
		return "", errOutsideSource
	}
	if !r.allows(path, resolved) {
		return "", lang.ErrConfined
	}
	if err := r.files.Confine(path); err != nil {
		return "", err
	}
	if err != nil {
		return resolved, submodule.Check(path)
	}
	return resolved, nil
}

// resolve is confine for a path that must exist, and not as an empty submodule.
func (r reach) resolve(path string) (string, error) {
	resolved, err := r.confine(path)
	if err != nil {
		return "", err
	}
	if _, err := os.Stat(resolved); err != nil {
		return "", err
	}
	return resolved, submodule.Check(resolved)
}

// confineNamedBy checks the path of a file that an object names, such as a SOPS file.
func (c *compiler) confineNamedBy(d *draft, named bind.Path) error {
	i := slices.IndexFunc(d.app.Charts, func(chart bind.Chart) bool { return d.template != "" && chart.Key == d.key })
	if i >= 0 && d.app.Charts[i].Path.Abs == "" && !c.passesOn(d.app, d.app.Charts[i], named.Written) {
		return errOutsideSource
	}
	r := c.reachOf(d.app, named)
	switch team := c.maker(d); {
	case i >= 0 && slices.ContainsFunc(d.app.Charts[i].ValuesFiles, func(file bind.Path) bool { return file.Abs == named.Abs }):
		// It has passed as a values file.
		r.team = nil
	case team != nil && (d.taken || team != d.app.Confined):
		r.team, r.module = team, ""
	}
	_, err := r.confine(named.Abs)
	return err
}

// passesOn reports whether a fetched chart has been given a text, rather than made it up.
func (c *compiler) passesOn(a *app, chart bind.Chart, given string) bool {
	found := a.IsGiven(given)
	ir.Walk(chart.Values, func(_ []string, leaf any) bool {
		found = found || leaf == any(given)
		return !found
	})
	return found || slices.ContainsFunc(chart.ValuesFiles, func(file bind.Path) bool {
		content, _ := c.files.Read(file.Abs, manifest.MaxFileSize)
		content, _ = manifest.Text(content)
		return file.Abs == given || bytes.Contains(content, []byte(given))
	})
}
