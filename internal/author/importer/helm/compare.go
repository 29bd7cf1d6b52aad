package helm

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"podc.dev/podc/compile"
	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/base/prose"
	render "podc.dev/podc/internal/load/helm"
	"podc.dev/podc/internal/rules/link"
	"podc.dev/podc/object"
)

// fluxLabel starts the labels that Flux adds to what a chart renders.
const fluxLabel = "helm.toolkit.fluxcd.io/"

// rendered holds a chart's objects, each with its namespace filled in.
type rendered map[object.Ref]compile.ChartObject

func (r *release) refOf(body map[string]any) object.Ref {
	ref := object.RefOf(body)
	ref.Namespace = cmp.Or(ref.Namespace, r.Namespace)
	return ref
}

// render renders the chart, and gives nil if that fails.
func (r *release) render(ctx context.Context, by render.Renderer, archive []byte, values map[string]any) (rendered, error) {
	request := compile.ChartRequest{
		Chart: compile.Chart{Name: r.Chart.Metadata.Name}, Values: values, Release: r.Name, Namespace: r.Namespace, Key: "main",
		// Offline, only the difference between two renders counts. The release has passed its schema, so none is fetched.
		Kubernetes:  "1.34.0",
		FetchSchema: func(string) ([]byte, error) { return []byte("{}"), nil },
	}
	fetch := func(context.Context, compile.Chart) ([]byte, error) { return archive, nil }
	objects, problems, err := by.Render(ctx, request, fetch)
	if err != nil || problems.HasErrors() {
		return nil, err
	}
	byRef := rendered{}
	for _, o := range objects {
		if o.Record == nil && o.Hook == nil {
			byRef[r.refOf(o.Body)] = o
		}
	}
	return byRef, nil
}

// compare renders the chart as podc will, and notes where that differs from what Helm applied.
func (r *reader) compare(ctx context.Context, app *importer.App, of *release, files map[string][]byte, found *secrets) error {
	archive, err := pack(files)
	if err != nil {
		return err
	}
	ours, err := of.render(ctx, render.Renderer{Cluster: r.cluster}, archive, of.Config)
	if err != nil {
		return err
	}
	if ours == nil {
		r.note(importer.Differs, of, "", "The chart does not render for this cluster.", "`podc plan` says why.")
		keepChecksums(app, of, found, nil)
		return nil
	}
	var differences []string
	for _, theirs := range of.objects {
		ref := of.refOf(theirs)
		o, has := ours[ref]
		delete(ours, ref)
		if !has {
			differences = append(differences, ref.Kind+" "+ref.Name+" is missing")
			continue
		}
		for _, pointer := range differing(o.Body, theirs, "") {
			isRandom := slices.ContainsFunc(o.Random, func(random string) bool { return strings.HasPrefix(pointer+"/", random+"/") })
			if !isRandom && !strings.Contains(pointer, data.Pointer(fluxLabel)) {
				differences = append(differences, ref.Kind+" "+ref.Name+" at "+pointer)
			}
		}
	}
	for ref, o := range ours {
		// Helm's manifest does not list what is in crds/.
		if !strings.Contains("/"+o.Template, "/crds/") {
			differences = append(differences, ref.Kind+" "+ref.Name+" is new")
		}
	}
	if slices.Sort(differences); len(differences) > 0 {
		r.note(importer.Differs, of, prose.Few(differences, 5),
			"The chart does not give what Helm applied: a post-renderer changed that, or the cluster has changed since.",
			"`podc plan --adopt` shows how. Add patches for what is to stay.")
	}
	steady, err := found.steadyFields(ctx, archive)
	keepChecksums(app, of, found, steady)
	return err
}

// steadyFields returns a test for the fields that do not depend on a secret value. It gives nil if it cannot tell.
func (s *secrets) steadyFields(ctx context.Context, archive []byte) (func(object.Ref, []string) bool, error) {
	if !s.referred {
		return nil, nil
	}
	// With a cluster, the chart might prefer the passwords that it looks up.
	offline := render.Renderer{Memory: &render.Memory{}}
	first, err := s.of.render(ctx, offline, archive, s.of.Config)
	if err != nil {
		return nil, err
	}
	second, err := s.of.render(ctx, offline, archive, importer.Replace(s.of.Config, func(v importer.Scalar) any {
		if s.lifted[v.Key()] || s.is(v) {
			return v.Text + "0"
		}
		return nil
	}))
	return func(ref object.Ref, path []string) bool {
		text := data.String(first[ref].Body, path...)
		return text != "" && text == data.String(second[ref].Body, path...)
	}, err
}

// differing lists the fields in which two values differ, as JSON pointers.
func differing(ours, theirs any, at string) (pointers []string) {
	ourItems, theirItems := data.List(ours), data.List(theirs)
	switch ourFields, theirFields := data.Map(ours), data.Map(theirs); {
	case (ourFields != nil || ours == nil) && (theirFields != nil || theirs == nil):
		keys := slices.Concat(slices.Collect(maps.Keys(ourFields)), slices.Collect(maps.Keys(theirFields)))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			pointers = append(pointers, differing(ourFields[key], theirFields[key], at+data.Pointer(key))...)
		}
	case len(ourItems) > 0 && len(ourItems) == len(theirItems):
		for i := range ourItems {
			pointers = append(pointers, differing(ourItems[i], theirItems[i], at+"/"+strconv.Itoa(i))...)
		}
	case !reflect.DeepEqual(ours, theirs):
		return []string{at}
	}
	return pointers
}

var digest = lazy.Regexp(`^[0-9a-f]{32,}$`)

// keepChecksums leaves a pod's checksums as they are if they may cover a secret value, which podc's own would not.
// Those that are the chart's way to follow a ConfigMap go on changing.
func keepChecksums(app *importer.App, of *release, found *secrets, steady func(object.Ref, []string) bool) {
	for _, o := range of.objects {
		ref := object.RefOf(o)
		pod, isWorkload := link.PodPath(ref)
		if !isWorkload || !found.referred {
			continue
		}
		pointers := strings.Fields(strings.ReplaceAll(data.String(o, "metadata", "annotations", object.AnnotationIgnore), ",", " "))
		own := len(pointers)
		for _, field := range []string{"annotations", "labels"} {
			path := slices.Concat(pod, []string{"metadata", field})
			marks := data.Map(o, path...)
			for _, key := range slices.Sorted(maps.Keys(marks)) {
				if digest().MatchString(data.String(marks, key)) && (steady == nil || !steady(of.refOf(o), append(path, key))) {
					pointers = append(pointers, data.Pointer(append(path, key)...))
				}
			}
		}
		if len(pointers) > own {
			app.Patch("checksums-"+ref.Name, "These cover secret values. podc restarts pods when those change, and adoption must not.",
				ref.GroupKind(), ref.Name, false, importer.Annotations(map[string]any{object.AnnotationIgnore: strings.Join(pointers, ", ")}))
		}
	}
}

func pack(files map[string][]byte) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := archive.WriteHeader(&tar.Header{Name: "chart/" + name, Mode: 0o644, Size: int64(len(files[name]))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipped.Close())
	return packed.Bytes(), err
}
