package quote

import (
	"strings"
	"testing"
)

// Each line that has "canary" must be hidden, and each that has "shown" must not.
func TestLines(t *testing.T) {
	for name, text := range map[string]string{
		"a.cue": `objects: shown: {
	kind: "Secret"
	stringData: {
	a: "canary }"
b: """
canary
}
canary
"""
	}
	type: "shown"
	data: a: "canary"
}
env: DB_PASSWORD: "canary"
env: DB_PASSWORD: needs.shown.password
git: "https://me:canary@host/a"
git: "https://me:ab/canary@host/a"
git: "https://canary@host/a"
git: "ssh://git@host/shown"
url: "postgres://\(user):\(shown)@host"
oci: "oci://host:5000/shown@sha256:00"
vars: pin: "known-canary"`,
		"broken.cue": "shown: {\n\tstringData: {\n\t\ta: \"canary\n\t\tb: canary",
		"a.hcl":      "objects \"shown\" {\n  stringData = {\n    a = <<-EOT\n}\ncanary\n    EOT\n  }\n  x = \"shown\"\n}",
		"plain.cue":  `needs: volume: data: size: "shown"`,
		"a.yaml":     "data:\n  a: canary\nkind: \"Secret\"\n---\nkind: ConfigMap\ndata:\n  a: shown\n---\nnokey: canary",
		"a.json":     `{"kind":"List","items":[{"kind":"Secret",` + "\n" + `"data":{"a":"canary"}}]}`,
	} {
		file := New(name, []byte(text))
		for i, line := range strings.Split(text, "\n") {
			_, shown := file.Line(i+1, []string{"known-canary"})
			if shown && strings.Contains(line, "canary") || !shown && strings.Contains(line, "shown") {
				t.Errorf("%s:%d: shown is %v for %s", name, i+1, shown, line)
			}
		}
	}
}
