package helm

import (
	"fmt"
	"maps"
	"runtime"
	"strings"
	"testing"
	"text/template"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
	"pgregory.net/rapid"

	"podc.dev/podc/compile"
	"podc.dev/podc/internal/test/testenv"
)

func TestAParsedChartRendersAsTheEngineDoes(t *testing.T) {
	// Each shows the order of the files, a part of a file's scope, or whose definition has won.
	pieces := []string{
		"", " ", `{{ .Values.n }}`, `{{ .Values.absent }}`, `{{ $_ := set .Values "n" .Template.Name }}`, `{{ toJson .Template }}`,
		`{{ $_ := set . "kept" .Template.Name }}`, `{{ .kept }}`, `{{ .Chart.Name }} {{ .Chart.IsRoot }}`, `{{ keys .Subcharts }}`,
		`{{ .Files.Get "file" }}`, `{{ include "d" . }}`, `{{ template "d" . }}`, `{{ tpl "{{ include \"d\" . }}{{ ours }}" . }}`,
		`{{ include "web/templates/_b" . }}`, `{{ ours }}`, `{{ if eq (toString .Values.n) "2" }}{{ fail "two" }}{{ end }}`,
	}
	rapid.Check(t, func(t *rapid.T) {
		drawChart := func(name string) *chart.Chart {
			c := &chart.Chart{Metadata: &chart.Metadata{Name: name}, Files: []*common.File{{Name: "file", Data: []byte(name)}}}
			for _, file := range []string{"a", "_b", "deep/er/c", "z"} {
				source := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 3).Draw(t, "pieces"), "")
				if rapid.Bool().Draw(t, "defines") {
					source += `{{ define "d" }}` + name + file + `{{ .Values.n }}{{ end }}`
				}
				if file == "_b" {
					source = strings.ReplaceAll(source, `include "web/templates/_b" .`, "1")
				}
				c.Templates = append(c.Templates, &common.File{Name: "templates/" + file, Data: []byte(source)})
			}
			return c
		}
		web, db := drawChart("web"), drawChart("db")
		db.Metadata.Type = rapid.SampledFrom([]string{"application", "library"}).Draw(t, "type")
		var parsed parsedCharts
		for round := range 5 {
			n, enabled := rapid.IntRange(0, 4).Draw(t, "n"), rapid.Bool().Draw(t, "enabled")
			inputs := func() (*chart.Chart, common.Values) {
				c := copyChart(web)
				if enabled {
					c.AddDependency(copyChart(db))
				}
				return c, common.Values{"Values": common.Values{"n": n, "db": map[string]any{"n": -n}}}
			}
			funcs := template.FuncMap{"ours": func() int { return round }}
			if rapid.Bool().Draw(t, "another type") {
				funcs["ours"] = func() string { return "text" }
			}
			c, values := inputs()
			want, wantErr := engine.Engine{CustomTemplateFuncs: funcs}.RenderWithContext(t.Context(), c, values)
			c, values = inputs()
			got, err := parsed.render(t.Context(), c, values, funcs)
			if (err == nil) != (wantErr == nil) || !maps.Equal(got, want) {
				t.Fatalf("round %d:\n got %q, %v\nwant %q, %v", round, got, err, want, wantErr)
			}
		}
	})
}

func TestReleasesShareOneParsingAndNothingElse(t *testing.T) {
	first := requestFor(t, chartYAML+`-- web/templates/a.yaml --
{{- if eq .Release.Name "failing" }}{{ fail "no" }}{{ else if eq .Release.Name "endless" }}{{ until 1000000000 }}{{ end }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }}}, data: {a: "{{ .left }}"}}
{{ $_ := set . "left" "behind" }}
`)
	var requests []compile.ChartRequest
	var want []outcome
	for _, name := range []string{"a", "b", "failing", "c", "endless", "d"} {
		first.Release = name
		requests, want = append(requests, first), append(want, observe(t, "", first)...)
	}
	if diff := cmp.Diff(want, observe(t, "", requests...)); diff != "" {
		t.Errorf("(-alone +together):\n%s", diff)
	}

	renderer := Renderer{Memory: &Memory{}}
	var seen []*parsedChart
	for _, request := range requests[:2] {
		if _, _, err := renderer.Render(t.Context(), request, nil); err != nil {
			t.Fatal(err)
		}
		seen = append(seen, renderer.Memory.parsed.idle...)
	}
	if len(seen) != 2 || seen[0] != seen[1] {
		t.Errorf("the chart was parsed again: %v", seen)
	}
}

func TestAParsedChartEndsWithItsRun(t *testing.T) {
	mustRender(t, requestFor(t, withTemplate("")))
	stacks := make([]byte, 16<<20)
	testenv.Eventually(t, "the engine to return", func() bool {
		runtime.GC()
		return !strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "helm.parse.")
	})
}

func TestAChartCannotReachPodcsOwnTemplateOrFunctions(t *testing.T) {
	for text, want := range map[string]string{
		`{{ podcYield "" }}`:                   `a.yaml:1: function "podcYield" not defined`,
		`{{ $a:=(podcHashing "") }}`:           `a.yaml:1: function "podcHashing" not defined`,
		`{{ tpl "{{ podcScope }}" . }}`:        `not defined`,
		`{{ tpl "{{ podcStep -1 0 }}" . }}`:    `not defined`,
		`{{ include "web/podc/podc/podc" . }}`: `no template "web/podc/podc/podc"`,
	} {
		_, problems, err := Renderer{}.Render(t.Context(), requestFor(t, withTemplate(text)), nil)
		if got := fmt.Sprint(problems, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestAFileMayIncludeItselfAsOftenAsHelmAllows(t *testing.T) {
	mustRender(t, requestFor(t, withTemplate(
		`{{ $_ := set . "n" (add1 (.n | default 0)) }}{{ if lt (int .n) 1002 }}{{ $_ := include .Template.Name . }}{{ end }}`)))
}
