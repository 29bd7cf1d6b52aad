package helm

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"text/template"

	"golang.org/x/text/encoding/unicode"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
	"pgregory.net/rapid"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/test/testenv"
)

func withTemplate(text string) string {
	return chartYAML + "-- web/templates/a.yaml --\n" + text + "\n"
}

func TestARunawayChartMeetsALimit(t *testing.T) {
	const big = `{{ $s := repeat 1000000 "x" }}`
	for text, want := range map[string]string{
		"\n\n{{ range 9000000000 }}" + strings.Repeat("x", 1000) + "{{ end }}":        tooMuchText + ", near web/templates/a.yaml:3",
		big + `{{ range until 9999 }}{{ $s }}{{ end }}`:                               tooMuchText,
		big + `{{ tpl "{{ range until 9999 }}{{ $.s }}{{ end }}" (dict "s" $s) }}`:    tooMuchText,
		big + `{{ range until 9999 }}{{ $_ := trim $s }}{{ end }}`:                    tooMuchData,
		big + `{{ range until 99 }}{{ $s = print $s $s }}{{ end }}`:                   tooLarge,
		big + `{{ replace "x" $s $s }}`:                                               tooLarge,
		big + `{{ regexReplaceAll "x" $s $s }}`:                                       tooLarge,
		big + `{{ until 9999 | join $s }}`:                                            tooLarge,
		big + `{{ wrapWith 1 $s $s }}`:                                                tooLarge,
		`{{ range 9000000000 }}{{ end }}`:                                             tooManySteps,
		`{{ $l := list }}{{ range 99 }}{{ $l = list $l $l }}{{ end }}{{ toYaml $l }}`: tooLarge,
		`{{ $d := dict }}{{ set $d "d" $d }}`:                                         tooNested,
		`{{ $d := dict }}{{ $_ := set $d "d" $d | deepCopy }}`:                        tooNested,
		`{{ define "x" }}{{ template "x" }}{{ end }}{{ template "x" }}`:               tooDeep,
		`{{ $t := "{{ tpl .t . }}" }}{{ tpl $t (dict "t" $t) }}`:                      tooDeep,
		`{{ repeat 9000000000 "x" }}`:                                                 tooLarge,
		`{{ "a" | nindent 9000000000 }}`:                                              tooLarge,
		`{{ randAlphaNum 9000000000 }}`:                                               tooRandom,
		`{{ randBytes 9000000000 }}`:                                                  tooRandom,
		`{{ until -9000000000 }}`:                                                     tooManyItems,
		`{{ untilStep 0 9000000000 2 }}`:                                              tooManyItems,
		`{{ seq 9000000000 }}`:                                                        tooManyItems,
		`{{ seq 0 -2 -9000000000 }}`:                                                  tooManyItems,
	} {
		t.Run(want, func(t *testing.T) {
			_, list, err := Render(t.Context(), requestFor(t, withTemplate(text)), nil)
			expectMistake(t, list, err, diag.Limit, "chart web of", want)
		})
	}
}

func TestARenderStopsWithItsContext(t *testing.T) {
	rendering := func() bool {
		stacks := make([]byte, 1<<20)
		return strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "helm.release.execute")
	}
	request := requestFor(t, withTemplate(`{{ range 9000000 }}{{ $_ := bcrypt "slow" }}{{ end }}`))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, _, err := Render(ctx, request, nil)
		ended <- err
	}()
	testenv.Eventually(t, "the render to start", rendering)
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	testenv.Eventually(t, "the render to stop", func() bool { return !rendering() })
}

// drawTemplate draws a template from the forms whose meaning a rewriting could change.
func drawTemplate(t *rapid.T, depth int) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "piece") }
	action := func(body string) string {
		return pick("{{", "{{ ", "{{- ", "{{-\n") + body + pick("}}", " }}", " -}}", "\n  -}}")
	}
	pipeline := func() string {
		return pick(`$.Values.list`, `$.Values.absent`, `$.Values.null`, `($.Values.absent).deeper`, `$.Capabilities.KubeVersion`,
			`2`, `'}'`, `include "d" $ | sha256sum`,
			`"a | b ) }} \" tpl"`, "`{{ \"\n`", `(dict "a" (list 1 2)).a`, `printf "%v-%v" nil ($.Values.list|len)`, `.`, `include "d" $`,
			`tpl $.Values.text $`, `$ | tpl (print "{{ 1 }} " "{{- 2 }}")`, `and $.Values.absent (fail "x")`, `toYaml ($.Values).list`,
			`quote $.Values.absent $.Values.null`, `$.Capabilities.APIVersions.Has "v1"`, `until 2`, `join "," (list 1.5 "b")`,
		) + pick("", "", " | toJson", "|quote", " | default 3", ` | print "a"|indent 2`, " |")
	}
	var out strings.Builder
	for range rapid.IntRange(0, 4).Draw(t, "pieces") {
		switch kind := rapid.IntRange(0, 3+min(depth, 1)*2).Draw(t, "kind"); kind {
		case 0:
			out.WriteString(pick(" ", "\n  ", " text\n", "}} -", "\r\n"))
		case 1:
			out.WriteString(pick("{{/* }} \" */}}", "{{- /* | */ -}}", action(`template "d"`), action(`template "d" `+pipeline())))
		case 2:
			out.WriteString(action(pipeline()))
		case 3:
			out.WriteString(action(pick("$v := ", "$v:=")+pipeline()) + action("$v = "+pipeline()) + action("$v"))
		case 4:
			out.WriteString(action(pick("if ", "with ", "with $w := ")+pipeline()) + drawTemplate(t, depth-1))
			out.WriteString(action("else") + drawTemplate(t, depth-1) + action("end"))
		case 5:
			out.WriteString(action(pick("range 2", "range $i, $e := $.Values.list", "range $.Values.absent")) + drawTemplate(t, depth-1))
			out.WriteString(pick("", action("break"),
				action("if 0")+action("else if "+pipeline())+action("continue")+action("end")) + action("end"))
		}
	}
	return out.String()
}

func TestMeteringChangesNoOutput(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		body := rapid.SampledFrom([]string{" ", " {{/* */}}\n", " x"}).Draw(t, "body")
		source := drawTemplate(t, 2) + `{{ define "d" }}` + body + "{{ end }}"
		inspected := rapid.Bool().Draw(t, "inspected")
		render := func(metered bool) (map[string]string, error) {
			c := &chart.Chart{Metadata: &chart.Metadata{Name: "web"}, Templates: []*common.File{
				{Name: "templates/a", Data: []byte(source)}, {Name: "templates/z/_d", Data: []byte(`{{ define "d" }}first{{ end }}`)},
			}}
			funcs := template.FuncMap{}
			if metered {
				m := &meter{ctx: t.Context(), inspected: inspected, asks: func(string) {}}
				m.attach(c, &meteredTemplates{})
				m.addFuncs(funcs)
				(&hashing{}).addFuncs(funcs)
			}
			values := map[string]any{"list": []any{1.0, nil, "a"}, "null": nil, "text": ` {{- range 2 }} {{ $.Values.absent }}x{{ end -}} `}
			return engine.Engine{CustomTemplateFuncs: funcs}.RenderWithContext(t.Context(), c,
				common.Values{"Values": values, "Capabilities": common.DefaultCapabilities})
		}
		want, wantErr := render(false)
		got, err := render(true)
		if (err == nil) != (wantErr == nil) || !maps.Equal(got, want) {
			t.Fatalf("%s\nbecomes %s\n got %q, %v\nwant %q, %v",
				source, instrument(source, inspected, func(int) int { return 0 }), got, err, want, wantErr)
		}
	})
}

func TestAnLFSPointerIsRefusedWhereItIsRead(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("ab", 32) + "\nsize 12345\n"
	logo := "-- web/files/logo.png --\n" + pointer
	for archive, name := range map[string]string{
		withTemplate(`{{ .Files.Get "files/logo.png" | b64enc }}`) + logo:                       "web/files/logo.png",
		withTemplate(`{{ (.Files.Get "files/logo.png" | fromJson).a }}`) + logo:                 "web/files/logo.png",
		withTemplate(`{{ (.Files.Glob "files/*").AsSecrets }}`) + logo:                          "web/files/logo.png",
		withTemplate(`{{ (.Files.Glob "files/*").AsConfig }}`) + logo:                           "web/files/logo.png",
		withTemplate(`{{ range .Files.Lines "files/logo.png" }}{{ end }}`) + logo:               "web/files/logo.png",
		withTemplate(`{{ range .Files.Glob "files/*" }}{{ toString . | len }}{{ end }}`) + logo: "web/files/logo.png",
		chartYAML + "-- web/charts/db-1.0.0.tgz --\n" + pointer:                                 "charts/db-1.0.0.tgz",
		chartYAML + "-- web/crds/big.yaml --\n" + pointer:                                       "crds/big.yaml",
		chartYAML + "-- values.yaml --\n" + pointer:                                             "values.yaml: line 1",
		"-- web --\n" + pointer: "web",
	} {
		_, list, err := Render(t.Context(), requestFor(t, archive), nil)
		expectMistake(t, list, err, diag.Syntax, "chart web of", name+": it is a Git LFS pointer")
	}
	if objects, _ := mustRender(t, requestFor(t, withTemplate("{apiVersion: v1, kind: ConfigMap}")+logo)); len(objects) != 1 {
		t.Errorf("a pointer that nothing reads gives %v", objects)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
		"CR alone": func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"joined":   func(text string) string { return strings.ReplaceAll(text, "---\n", "---\n\uFEFF") },
	} {
		request := requestFor(t, withTemplate("apiVersion: v1\nkind: ConfigMap\ndata: {all: '{{ values .Values | join \"\" }}'}")+
			"-- web/values.yaml --\na: é\n---\nb: b\n-- values.yaml --\nc: c\n---\nd: d\n")
		for _, file := range []string{"Chart.yaml", "templates/a.yaml", "values.yaml", "../values.yaml"} {
			file = filepath.Join(request.Chart.Path, file)
			content, _ := os.ReadFile(file)
			if err := os.WriteFile(file, []byte(save(string(content))), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		objects, _ := mustRender(t, request)
		if got := data.String(objects[0].Body, "data", "all"); got != "ébcd" {
			t.Errorf("%s gives %q", name, got)
		}
	}
}
