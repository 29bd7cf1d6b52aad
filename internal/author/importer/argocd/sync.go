package argocd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/object"
)

const annotation = "argocd.argoproj.io/"

// hooks returns an object's hook types. Without Argo CD's annotation, Helm's counts.
func (o resource) hooks() (types []string) {
	words := func(key string) []string {
		return strings.Fields(strings.ReplaceAll(kube.Annotation(o.body, key), ",", " "))
	}
	if types = words(annotation + "hook"); len(types) > 0 {
		return types
	}
	equivalents := map[string]string{
		"pre-install": "PreSync", "pre-upgrade": "PreSync", "post-install": "PostSync", "post-upgrade": "PostSync",
		"pre-delete": "PreDelete", "post-delete": "PostDelete",
	}
	for _, event := range words("helm.sh/hook") {
		if event != "crd-install" {
			types = append(types, cmp.Or(equivalents[event], "Skip"))
		}
	}
	return types
}

// phase is -1 before the sync, 0 in it and 1 after it. An object that no sync applies has none.
func (o resource) phase() (phase int, synced bool) {
	hooks := o.hooks()
	i := slices.IndexFunc([]string{"PreSync", "Sync", "PostSync"}, func(name string) bool { return slices.Contains(hooks, name) })
	if i < 0 {
		return 0, len(hooks) == 0
	}
	return i - 1, true
}

func (o resource) wave() int {
	text := kube.Annotation(o.body, annotation+"sync-wave")
	if text == "" && len(o.hooks()) > 0 {
		text = kube.Annotation(o.body, "helm.sh/hook-weight")
	}
	// Argo CD too reads what is no number as 0.
	wave, _ := strconv.Atoi(text)
	return wave
}

// inWaves groups objects by phase and wave, in order.
func inWaves(objects []resource) (waves [][]resource) {
	compare := func(a, b resource) int {
		first, _ := a.phase()
		second, _ := b.phase()
		return cmp.Or(cmp.Compare(first, second), cmp.Compare(a.wave(), b.wave()))
	}
	for _, o := range slices.SortedStableFunc(slices.Values(objects), compare) {
		if len(waves) == 0 || compare(waves[len(waves)-1][0], o) != 0 {
			waves = append(waves, nil)
		}
		waves[len(waves)-1] = append(waves[len(waves)-1], o)
	}
	return waves
}

// patch says in podc's terms what the source's annotations and ignoreDifferences say in Argo CD's.
func (s *source) patch(app *importer.App) {
	remove := map[string]any{"$patch": "delete"}
	var synced []resource
	for _, o := range s.objects {
		ref := o.ref()
		_, isSynced := o.phase()
		inFiles := s.module != "manifests" || s.files[s.inside(o.at.File)] != nil
		switch {
		case o.isArgos() && inFiles:
			app.Patch("without-"+ref.Name, "Argo CD's own.", ref.GroupKind(), ref.Name, false, remove)
		case o.isArgos():
		case ref.Name == "":
			s.note(importer.Differs, o, "", "podc needs each object's name.", "Give it a name in place of generateName, and import again.")
		case !isSynced:
			app.Patch("without-"+ref.Name, "No sync applies this.", ref.GroupKind(), ref.Name, false, remove)
		default:
			synced = append(synced, o)
		}
		for _, hook := range o.hooks() {
			if !slices.Contains([]string{"PreSync", "Sync", "PostSync", "Skip"}, hook) {
				s.note(importer.Differs, o, hook, "Outside a chart, podc has no hook for a failure or a deletion.",
					"Move a delete hook into a chart, with helm.sh/hook. For a failure, use the controller's notifications.")
			}
		}
	}
	var before []string
	for i, wave := range inWaves(synced) {
		var refs []string
		for _, o := range wave {
			s.annotate(app, o, before, i)
			refs = append(refs, s.fullRef(o).String())
		}
		before = refs
	}
	s.ignoreDifferences(app)
}

func (s *source) fullRef(o resource) object.Ref {
	ref := o.ref()
	switch namespaced, known := s.schemas.Namespaced(data.String(o.body, "apiVersion"), ref.Kind); {
	case known && !namespaced:
		ref.Namespace = ""
	case known:
		ref.Namespace = cmp.Or(ref.Namespace, s.namespace)
	}
	return ref
}

var sparing = lazy.Regexp(`\b(Prune|Delete)=(false|confirm)`)

// fromSyncOptions returns the annotations that say what an object's sync options do, or an Application's.
func fromSyncOptions(options string) map[string]any {
	annotations := map[string]any{}
	if sparing().MatchString(options) {
		annotations[object.AnnotationRetain] = "true"
	}
	if strings.Contains(options, "Force=true") {
		annotations[object.AnnotationReplace] = "true"
	}
	return annotations
}

// annotate makes an object wait until those of the wave before are healthy.
func (s *source) annotate(app *importer.App, o resource, before []string, wave int) {
	annotations, ref := fromSyncOptions(kube.Annotation(o.body, annotation+"sync-options")), o.ref()
	// A Namespace comes before its contents whatever its wave, so it cannot wait for them.
	if wave > 0 && ref.Kind != "Namespace" {
		annotations[object.AnnotationDependsOn] = strings.Join(before, ", ")
	}
	runs := len(o.hooks()) > 0 && slices.Contains([]string{"Job", "Pod", "Workflow"}, ref.Kind)
	if runs {
		annotations[object.AnnotationReplace] = "true"
		s.note(importer.Review, o, strings.Join(o.hooks(), ", "),
			"A hook keeps its place in the order, but runs when its own spec changes, not at each sync.",
			"It runs at the first apply too, unless it is still in the cluster. See that this is safe.")
	}
	if len(annotations) > 0 {
		app.Patch(strings.ToLower(ref.Kind)+"-"+ref.Name, "", ref.GroupKind(), ref.Name, false, importer.Annotations(annotations))
	}
}

func (s *source) ignoreDifferences(app *importer.App) {
	type target struct{ kind, name string }
	ignored := map[target][]string{}
	for _, rule := range data.List(s.application.body, "spec", "ignoreDifferences") {
		kind := object.Ref{Group: data.String(rule, "group"), Kind: data.String(rule, "kind")}.GroupKind()
		to := target{kind, data.String(rule, "name")}
		lost := func(what string) {
			s.note(importer.Review, s.application, kind+" "+what, "A rule of ignoreDifferences has no JSON pointer that podc could use.",
				"podc minds only the fields that the tree sets. If a controller changes one of those, list it in podc.dev/ignore.")
		}
		if strings.Contains(kind, "*") || data.At(rule, "managedFieldsManagers") != nil {
			lost(fmt.Sprint(data.List(rule, "managedFieldsManagers")))
		}
		if strings.Contains(kind, "*") {
			continue
		}
		for _, pointer := range data.List(rule, "jsonPointers") {
			ignored[to] = append(ignored[to], data.String(pointer))
		}
		for _, expression := range data.List(rule, "jqPathExpressions") {
			steps, ok := jqSteps(data.String(expression))
			switch {
			case ok && !slices.Contains(steps, eachItem):
				ignored[to] = append(ignored[to], data.Pointer(steps...))
			case ok && !s.unseen:
				for _, o := range s.objects {
					if ref := o.ref(); ref.GroupKind() == kind && cmp.Or(to.name, ref.Name) == ref.Name {
						ignored[target{kind, ref.Name}] = append(ignored[target{kind, ref.Name}], pointersIn(o.body, steps)...)
					}
				}
			default:
				lost(data.String(expression))
			}
		}
	}
	byName := func(a, b target) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name)) }
	for _, to := range slices.SortedFunc(maps.Keys(ignored), byName) {
		// Patches run in the order of their keys, so that for one object replaces that for its kind.
		pointers := slices.Compact(slices.Sorted(slices.Values(slices.Concat(ignored[target{kind: to.kind}], ignored[to]))))
		if len(pointers) > 0 {
			kind, _, _ := strings.Cut(to.kind, ".")
			app.Patch(strings.TrimSuffix("ignore-"+strings.ToLower(kind)+"-"+to.name, "-"), "", to.kind, to.name, true,
				importer.Annotations(map[string]any{object.AnnotationIgnore: strings.Join(pointers, ", ")}))
		}
	}
}

const eachItem = "[]"

var jqStep = lazy.Regexp(`^(?:\.(\w+)|\."([^"\\]+)"|\.?\["([^"\\]+)"\]|\.?\[(\d+)\]|\.?(\[\]))\??`)

// jqSteps reads a jq expression that is no more than a path.
func jqSteps(expression string) (steps []string, ok bool) {
	for rest := strings.TrimSpace(expression); rest != ""; {
		match := jqStep().FindStringSubmatch(rest)
		if match == nil {
			return nil, false
		}
		steps, rest = append(steps, strings.Join(match[1:], "")), rest[len(match[0]):]
	}
	return steps, len(steps) > 0
}

// pointersIn spells a path out for each item of the lists on its way.
func pointersIn(value any, steps []string) (pointers []string) {
	i := slices.Index(steps, eachItem)
	if i < 0 {
		return []string{data.Pointer(steps...)}
	}
	for n, item := range data.List(value, steps[:i]...) {
		for _, rest := range pointersIn(item, steps[i+1:]) {
			pointers = append(pointers, data.Pointer(steps[:i]...)+"/"+strconv.Itoa(n)+rest)
		}
	}
	return pointers
}
