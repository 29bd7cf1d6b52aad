package kustomize

import (
	"fmt"
	"os"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/base/parallel"
)

// library is held while Kustomize runs, which keeps its OpenAPI schema in variables of the process.
var library sync.Mutex

// Run runs the library on a folder, with no plugins. The file system must name no remote file, which the library would fetch.
// It leaves the objects in the order of their files, since podc has an order of its own.
func Run(files filesys.FileSystem, dir string) (built resmap.ResMap, err error) {
	library.Lock()
	defer library.Unlock()
	watched := &watcher{FileSystem: files}
	defer watched.restore()
	options := &krusty.Options{
		Reorder: krusty.ReorderOptionNone, LoadRestrictions: types.LoadRestrictionsNone, PluginConfig: types.DisabledPluginConfig(),
	}
	// The library panics at some malformed objects.
	panicked := parallel.Guard(func() error {
		built, err = krusty.MakeKustomizer(options).Run(watched, dir)
		return nil
	})
	if panicked != nil {
		return nil, fmt.Errorf("an object or a patch is malformed: %w", panicked)
	}
	return built, err
}

// A watcher looks out for the fields of kustomization files that make the library reach beyond its run.
type watcher struct {
	filesys.FileSystem
	// stderr is the process's own, while another is in its place.
	stderr    *os.File
	ownSchema bool
	heap      compactor
}

var (
	deprecatedField = lazy.Regexp(`\b(commonLabels|patchesJson6902|patchesStrategicMerge|vars)"?:`)
	schemaField     = lazy.Regexp(`\bopenapi"?:`)
)

func (w *watcher) ReadFile(path string) ([]byte, error) {
	content, err := w.FileSystem.ReadFile(path)
	if w.heap.read(); !isKustomization(path) {
		return content, err
	}
	w.ownSchema = w.ownSchema || schemaField().Match(content)
	// The library warns of such a field at each use of its file, straight to os.Stderr, and no newer field does just the same.
	// Commands and loggers hold the real stderr from their start, so they lose nothing meanwhile.
	if w.stderr == nil && deprecatedField().Match(content) {
		if nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
			w.stderr, os.Stderr = os.Stderr, nowhere
		}
	}
	return content, err
}

func (w *watcher) restore() {
	if w.ownSchema {
		openapi.ResetOpenAPI()
	}
	if w.stderr != nil {
		nowhere := os.Stderr
		os.Stderr = w.stderr
		_ = nowhere.Close() // Nothing is kept of it.
	}
}
