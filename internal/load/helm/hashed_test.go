package helm

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"podc.dev/podc/compile"
	"podc.dev/podc/internal/base/data"
)

// hashingChart has a Secret that holds a text, and a definition of "drawn".
func hashingChart(t *testing.T, drawn, text string) compile.ChartRequest {
	return requestFor(t, chartYAML+fmt.Sprintf(`-- web/templates/a.yaml --
{{- define "drawn" }}%s{{ end }}
{{- define "checksum" }}{{ include "drawn" . | sha256sum }}{{ end }}
apiVersion: v1
kind: Secret
metadata: {name: a}
stringData:
  a: |
    %s
`, drawn, text))
}

func TestOnlyADrawThatIsJustHashedIsCheap(t *testing.T) {
	const hash, checksum = `{{ bcrypt "a" }}`, `{{ include "drawn" . | sha256sum }}`
	for _, c := range []struct {
		drawn, text string
		cheap       []bool
	}{
		{hash, checksum, []bool{true}},
		{hash, `{{include (print "dra" "wn") .|quote|sha256sum|trunc 9}}`, []bool{true}},
		{hash, `{{ tpl "{{ include \"drawn\" . | sha256sum }}" . }}`, []bool{true}},
		{`{{ $_ := set . "a" 1 }}` + hash, checksum + `{{ $_ := set . "a" 2 }}`, []bool{true}},
		{`{{ $ca := genCA "a" 1 }}{{ genSignedCert "b" nil nil 1 $ca }}{{ genSelfSignedCert "c" nil nil 1 }}{{ htpasswd "a" "b" }}`,
			checksum, []bool{true, true, true, true}},
		{hash, checksum + `{{ include "drawn" . }}`, []bool{true, false}},
		{hash, `{{ include "drawn" . | sha256sum | print (bcrypt "b") }}`, []bool{true, false}},
		{hash, `{{ include "drawn" . | print ("a" | sha256sum) }}`, []bool{false}},
		{hash, `{{ $a := 1 }}{{ include "drawn" ($a = bcrypt "b") | sha256sum }}{{ $a }}`, []bool{false, false}},
		{hash, `{{ include "drawn" . | set . "a" | toString | sha256sum }}{{ .a }}`, []bool{false}},
		{`{{ $_ := set . "a" (bcrypt "a") }}`, checksum + `{{ .a }}`, []bool{false}},
		{`{{ $_ := merge . (dict "a" (bcrypt "a")) }}`, checksum + `{{ .a }}`, []bool{false}},
		{`{{ $_ := mustMergeOverwrite . (dict "a" (bcrypt "a")) }}`, checksum + `{{ .a }}`, []bool{false}},
		{`{{ $a := bcrypt "a" }}{{ include "web/templates/_none" . | sha256sum }}{{ $_ := set . "a" $a }}`,
			checksum + `{{ .a }}`, []bool{false}},
		{`{{ if not (hasPrefix "$2a$10$" (bcrypt "a")) }}{{ fail "too weak" }}{{ end }}`, checksum, []bool{false}},
	} {
		t.Run(c.drawn+c.text, func(t *testing.T) {
			t.Parallel()
			renderer := Renderer{Memory: &Memory{}}
			objects, problems, err := renderer.Render(t.Context(), hashingChart(t, c.drawn, c.text+"\n-- web/templates/_none --"), nil)
			if err != nil || problems != nil {
				t.Fatal(err, problems)
			}
			var cheap []bool
			for _, m := range renderer.Memory.releases {
				for _, d := range m.last.used {
					cheap = append(cheap, d.cheap)
				}
			}
			got := objects[0]
			if !slices.Equal(cheap, c.cheap) || strings.Contains(data.String(got.Body, "stringData", "a"), "$2a$04$") || len(got.Random) != 1 {
				t.Errorf("cheap: %v, want %v, in %v, of which %q is random", cheap, c.cheap, got.Body, got.Random)
			}
		})
	}
}

func TestACheapDrawIsKeptOnlyWhileItIsHashed(t *testing.T) {
	hashed := hashingChart(t, `{{ bcrypt "a" }}`, `{{ include (.Values.shown | empty | ternary "checksum" "drawn") . }}`)
	other, shown := hashed, hashed
	other.Values, shown.Values = map[string]any{"other": true}, map[string]any{"shown": true}
	var texts []string
	for _, got := range observe(t, "", hashed, hashed, other, shown) {
		texts = append(texts, data.String(got.Objects[0].Body, "stringData", "a"))
	}
	if texts[1] != texts[0] || texts[2] != texts[0] || !strings.HasPrefix(texts[3], "$2a$10$") {
		t.Errorf("got %q", texts)
	}
}
