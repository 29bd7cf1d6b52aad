package helm

// A release of which podc has no record may be in the cluster all the same: from Helm, from a
// podc that kept none, or from another tool. It is left at its revision if it renders as it stands.

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/resource"

	"podc.dev/podc/compile"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/kube/manifest"
	"podc.dev/podc/internal/kube/stored"
	"podc.dev/podc/internal/rules/retention"
	"podc.dev/podc/object"
)

// helmRelease is the last revision that Helm has stored. Its Version is 0 if there is none.
type helmRelease struct {
	Version  int
	Info     struct{ Status string }
	Chart    struct{ Metadata struct{ Version string } }
	Config   map[string]any
	Manifest string
	Hooks    []struct{ Path, Manifest string }
}

func (h *history) readHelmRelease(ctx context.Context) error {
	labels := "owner=helm,status!=uninstalled,name=" + h.request.Release
	found, err := h.sight.cluster.ask(ctx, query{apiVersion: "v1", kind: "Secret", namespace: h.request.Namespace, labels: labels})
	if len(found.Objects) == 0 {
		return err
	}
	number := func(secret map[string]any) int {
		n, _ := strconv.Atoi(kube.Label(secret, "version"))
		return n
	}
	last := slices.MaxFunc(found.Objects, func(a, b map[string]any) int { return number(a) - number(b) })
	// Helm stores gzipped JSON in base64, which the Secret encodes once more.
	if stored.Unpack([]byte(undo(data.String(last, "data", "release"), 2)), &h.helm) != nil {
		h.helm = helmRelease{Version: number(last)}
	}
	return nil
}

var sourceComment = lazy.Regexp(`(?m)^# Source: (.*)$`)

// objects returns what Helm rendered.
func (r helmRelease) objects() (objects []compile.ChartObject) {
	add := func(template, text string) {
		read, _ := manifest.Read(template, []byte(text))
		for _, o := range read {
			objects = append(objects, compile.ChartObject{Body: o.Body, Template: template})
		}
	}
	documents := sourceComment().Split(r.Manifest, -1)
	for i, source := range sourceComment().FindAllStringSubmatch(r.Manifest, -1) {
		add(source[1], documents[i+1])
	}
	for _, hook := range r.Hooks {
		add(hook.Path, hook.Manifest)
	}
	return objects
}

// first renders the first revision that podc records.
func (h *history) first(ctx context.Context) (revision, error) {
	if err := h.readHelmRelease(ctx); err != nil {
		return revision{}, err
	}
	h.keepStamp(h.helm.Chart.Metadata.Version)
	install, err := h.at(1).settle(ctx, h.past(false))
	if isFatal(ctx, err) || err != nil && h.helm.Version == 0 {
		return revision{}, err
	}
	// An install did not see its own objects, and may have had others for that.
	own := install
	if len(install.lookups.seen) > 0 {
		own, _ = h.at(1).seeing(sight{}).render(ctx, &drawer{given: draws{}}, nil)
	}
	if err == nil {
		there, err := h.anyLive(ctx, slices.Concat(h.refsOf(install), h.refsOf(own)), func(live map[string]any) bool {
			helms := h.helm.Version > 0 && kube.Owner(live) == ""
			leftBehind := retention.Of(live) != "" || isSecret(live) && slices.ContainsFunc(install.objects, keepsData)
			return helms || !leftBehind
		})
		if err != nil {
			return revision{}, err
		}
		if !there {
			return h.begin(ctx, install, object.ReleaseInstall)
		}
	}

	number := max(1, h.helm.Version)
	candidates := []release{h.at(number)}
	if number == 1 && len(install.lookups.seen) > 0 {
		candidates = slices.Insert(candidates, 0, h.at(1).seeing(h.sight.veiling(h.refsOf(own), nil)))
	}
	if h.helm.Version > 0 && !h.isHelms() {
		candidates = nil
	}
	for _, r := range candidates {
		out, err := r.settle(ctx, h.past(true))
		same := false
		if err == nil {
			same, err = h.allLive(ctx, out.objects)
		}
		if isFatal(ctx, err) {
			return revision{}, err
		}
		if same {
			return h.begin(ctx, out, object.ReleaseInherited)
		}
	}
	return h.upgrade(ctx, number+1)
}

var stampedVersion = lazy.Regexp(`^v?([^+]+)\+[0-9a-f]{12}(\.\d+)?$`)

// keepStamp lets the chart see a version to which Flux has added its source's digest, for as long as the chart has that
// version. Many charts label their pods with it, so without the digest a takeover would restart them.
func (h *history) keepStamp(version string) {
	own, _, _ := strings.Cut(strings.TrimPrefix(h.chart.version, "v"), "+")
	if parts := stampedVersion().FindStringSubmatch(version); parts != nil && parts[1] == own && version != h.chart.version {
		h.stamped = version
	}
}

// isHelms reports whether Helm has deployed this version of the chart, with these values.
func (h *history) isHelms() bool {
	sameValues := digestOf(copyValues(h.helm.Config)) == digestOf(h.values)
	return h.helm.Info.Status == "deployed" && h.helm.Chart.Metadata.Version == cmp.Or(h.stamped, h.chart.version) && sameValues
}

func (h *history) live(ctx context.Context, body map[string]any) (map[string]any, error) {
	ref := h.refOf(body)
	if ref.Name == "" || ref.Kind == "" {
		return nil, nil
	}
	live, err := h.sight.cluster.get(ctx, data.String(body, "apiVersion"), ref)
	return h.sight.own(live), err
}

// former finds the object that stands in the place of one. Where that has gone, what is remembered of it serves.
func (h *history) former(ctx context.Context, o compile.ChartObject, stableName string) (map[string]any, error) {
	ref, remembered := h.refOf(o.Body), h.helm.objects()
	for _, seen := range h.current.content.Seen {
		remembered = append(remembered, compile.ChartObject{Body: seen})
	}
	remembered = slices.DeleteFunc(remembered, func(old compile.ChartObject) bool {
		return h.refOf(old.Body) != ref && (stableName == "" || sourceOf(old) != sourceOf(o))
	})
	// Of the objects of one template and kind, a random name is most like its own.
	if len(remembered) > 1 {
		likeness := func(old compile.ChartObject) int { return alike(nameIn(old.Body), ref.Name) }
		remembered = []compile.ChartObject{slices.MaxFunc(remembered, func(a, b compile.ChartObject) int { return likeness(a) - likeness(b) })}
	}
	body := data.CloneMap(o.Body)
	switch {
	case len(remembered) == 1:
		body = remembered[0].Body
	case stableName != "":
		data.Ensure(body, "metadata")["name"] = stableName
	}
	live, err := h.live(ctx, body)
	if live == nil && err == nil && len(remembered) == 1 {
		return body, nil
	}
	return live, err
}

// alike counts the places at which two names of one length agree.
func alike(a, b string) (n int) {
	for i := range min(len(a), len(b)) {
		if len(a) == len(b) && a[i] == b[i] {
			n++
		}
	}
	return n
}

// anyLive reports whether the cluster has one of some objects that counts. Those that may come before a release never do.
func (h *history) anyLive(ctx context.Context, refs []object.Ref, counts func(live map[string]any) bool) (bool, error) {
	var found atomic.Bool
	err := parallel.Each(8, refs, func(ref object.Ref) error {
		early := ref.Kind == "Namespace" || ref.Kind == "CustomResourceDefinition" || ref.Kind == "ServiceAccount" && ref.Name == "default"
		if found.Load() || early || ref.Name == "" {
			return nil
		}
		live, err := h.sight.cluster.get(ctx, ref.Group+"/", ref)
		if live != nil && !kube.Terminating(live) && !isHook(compile.ChartObject{Body: live}) && counts(live) {
			found.Store(true)
		}
		return err
	})
	return found.Load(), err
}

// allLive reports whether the cluster has all of a render, its hooks and CRDs apart.
func (h *history) allLive(ctx context.Context, objects []compile.ChartObject) (bool, error) {
	for _, o := range objects {
		if isHook(o) || o.Body["kind"] == "CustomResourceDefinition" {
			continue
		}
		live, err := h.live(ctx, o.Body)
		if live == nil || err != nil {
			return false, err
		}
		ours := data.CloneMap(folded(o.Body))
		delete(ours, "status")
		delete(data.Map(ours, "metadata"), "namespace")
		if !within(ours, live) {
			return false, nil
		}
	}
	return true, nil
}

// within reports whether a live value has all of a rendered one, allowing for what the server fills in, drops and rewrites.
func within(ours, live any) bool {
	switch ours := ours.(type) {
	case nil:
		return true
	case map[string]any:
		for key, field := range ours {
			if !within(field, data.Map(live)[key]) {
				return false
			}
		}
		return true
	case []any:
		return !slices.ContainsFunc(ours, func(item any) bool {
			return !slices.ContainsFunc(data.List(live), func(other any) bool { return within(item, other) })
		})
	}
	if ours == live || ours == "" || live == nil && (ours == false || ours == json.Number("0")) {
		return true
	}
	written, err := resource.ParseQuantity(fmt.Sprint(ours))
	return err == nil && written.String() == live
}
