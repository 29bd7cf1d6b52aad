package helm

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/helmpath"
	"sigs.k8s.io/yaml"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/lazy"
)

var (
	fromSubchart = lazy.Regexp(`(?m)^# Source: [^/\s]+/charts/([^/\s]+)/`)
	fetchable    = lazy.Regexp(`^(https?|oci)://[^@]+$`)
)

// subcharts returns the dependencies that can be fetched again, and the names of those that cannot.
// The record lists only those that were turned on, each under its alias.
func (r *release) subcharts() (known []*chart.Dependency, lost []string) {
	var locked []*chart.Dependency
	if r.Chart.Lock != nil {
		locked = r.Chart.Lock.Dependencies
	}
	listed := r.Chart.Metadata.Dependencies
	for _, recorded := range listed {
		dependency, names := *recorded, map[string]bool{}
		for _, l := range locked {
			if l.Repository == dependency.Repository {
				names[l.Name] = true
			}
		}
		if dependency.Alias != "" && len(names) == 1 {
			dependency.Name = slices.Collect(maps.Keys(names))[0]
		}
		if !fetchable().MatchString(dependency.Repository) || dependency.Alias != "" && len(names) != 1 {
			lost, dependency.Repository = append(lost, recorded.Name), ""
		}
		dependency.Enabled = false
		known = append(known, &dependency)
	}
	for _, match := range fromSubchart().FindAllStringSubmatch(r.Manifest, -1) {
		isListed := slices.ContainsFunc(listed, func(d *chart.Dependency) bool { return d.Name == match[1] })
		if !isListed && !slices.Contains(lost, match[1]) {
			lost, known = append(lost, match[1]), append(known, &chart.Dependency{Name: match[1], Version: "*"})
		}
	}
	return known, lost
}

// files lays the recorded chart out as a folder.
func (r *release) files(subcharts []*chart.Dependency) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, file := range slices.Concat(r.Chart.Templates, r.Chart.Files) {
		// The two files that would change what the record says are left out.
		if file != nil && filepath.IsLocal(file.Name) && file.Name != ".helmignore" && !strings.HasPrefix(file.Name, "requirements.") {
			files[file.Name] = file.Data
		}
	}
	if len(r.Chart.Schema) > 0 {
		files["values.schema.json"] = r.Chart.Schema
	}
	metadata := *r.Chart.Metadata
	metadata.Dependencies = subcharts
	var failures [3]error
	files["Chart.yaml"], failures[0] = yaml.Marshal(metadata)
	if len(r.Chart.Values) > 0 {
		files["values.yaml"], failures[1] = yaml.Marshal(r.Chart.Values)
	}
	if r.Chart.Lock != nil && len(subcharts) > 0 {
		lock := *r.Chart.Lock
		lock.Dependencies = slices.DeleteFunc(slices.Clone(lock.Dependencies), func(d *chart.Dependency) bool {
			return !fetchable().MatchString(d.Repository)
		})
		files["Chart.lock"], failures[2] = yaml.Marshal(lock)
	}
	return files, errors.Join(failures[:]...)
}

// keepChart puts the recorded chart in the tree.
func (r *reader) keepChart(of *release, folder string, files map[string][]byte, found *secrets, lost []string) {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if found.writtenIn(name, string(files[name])) {
			r.note(importer.Differs, of, path.Join(folder, name), "A file of the chart holds a secret value, so it was not written.",
				"Copy the file from the chart's source, and have it read that value from `values`.")
			continue
		}
		r.tree.AddFile(path.Join(folder, name), files[name])
	}
	for _, name := range lost {
		r.note(importer.Differs, of, path.Join(folder, "charts", name), "Helm records neither this subchart nor its address.",
			"Copy the subchart to that folder, or give the app its chart's own address.")
	}
	r.note(importer.Review, of, folder, "The chart's address is unknown, so the tree has the copy that Helm recorded.",
		"To follow new versions, give the app chart: {repo, name, version} or {oci, version}, and delete the copy.")
}

// A repository is one that `helm repo add` has set up.
type repository struct {
	Name, URL string
	index     func() map[string][]*chart.Metadata
}

func knownRepositories() ([]repository, error) {
	name := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	content, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var file struct{ Repositories []repository }
	if yaml.Unmarshal(content, &file) != nil {
		// The cause could quote a password.
		return nil, fmt.Errorf("%s is not a list of Helm repositories", name)
	}
	cache := cmp.Or(os.Getenv("HELM_REPOSITORY_CACHE"), helmpath.CachePath("repository"))
	for i, known := range file.Repositories {
		file.Repositories[i].index = sync.OnceValue(func() map[string][]*chart.Metadata {
			var index struct{ Entries map[string][]*chart.Metadata }
			content, err := os.ReadFile(filepath.Join(cache, helmpath.CacheIndexFile(known.Name)))
			if err != nil || yaml.Unmarshal(content, &index) != nil {
				// Without an index the address stays unknown, which the report says.
				return nil
			}
			return index.Entries
		})
	}
	return file.Repositories, nil
}

// addressOf returns the one known repository whose cached index has the release's chart, or "".
func (r *reader) addressOf(of *release) string {
	want, found := of.Chart.Metadata, map[string]bool{}
	for _, known := range r.repositories {
		address, err := url.Parse(known.URL)
		if err == nil && slices.ContainsFunc(known.index()[want.Name], func(m *chart.Metadata) bool {
			return m != nil && m.Version == want.Version && m.AppVersion == want.AppVersion && m.Description == want.Description
		}) {
			address.User = nil
			found[strings.TrimSuffix(address.String(), "/")] = true
		}
	}
	if len(found) != 1 {
		return ""
	}
	return slices.Collect(maps.Keys(found))[0]
}
