package health

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"podc.dev/podc/internal/base/data"
)

// crashingPod has a container that has been restarted so often, and is in a state.
func crashingPod(t *testing.T, restarts int, state, reason string) map[string]any {
	var pod map[string]any
	err := data.Decode(strings.NewReader(fmt.Sprintf(`{"metadata": {"uid": "1"}, "spec": {"containers": [{"name": "app"}]},
		"status": {"containerStatuses": [{"name": "app", "restartCount": %d, "state": {%q: {}},
		"lastState": {"terminated": {"exitCode": 1, "reason": %q}}}]}}`, restarts, state, reason)), &pod)
	if err != nil {
		t.Fatal(err)
	}
	return pod
}

func TestPrognosisOfCrashes(t *testing.T) {
	// A look is the number of restarts, then r if it runs, s if something is starting, and c if something has changed.
	// Only a look that ends in ! is conclusive.
	for name, looks := range map[string]string{
		"the third crash":                       "1 1 2r 2!",
		"a run that may yet succeed":            "1 5r 5r",
		"a loop from before the apply":          "9!",
		"a loop that this apply may have cured": "9c 9 10r 10!",
		"a database that is starting":           "1s 2s 3s 4s 4 5r 5!",
		"a run that began before it was ready":  "2s 3rs 3 4!",
		"out of memory":                         "1s!",
	} {
		var prognosis Prognosis
		for i, text := range strings.Fields(looks) {
			var restarts int
			_, _ = fmt.Sscanf(text, "%d", &restarts)
			state, reason, look := "waiting", "Error", Look{Changed: strings.Contains(text, "c")}
			if strings.Contains(text, "r") {
				state = "running"
			}
			if strings.Contains(text, "s") {
				look.Starting = "db"
			}
			if name == "out of memory" {
				reason = "OOMKilled"
			}
			look.Symptoms = new(Evidence).symptomsOf(t.Context(), crashingPod(t, restarts, state, reason))
			if got, _ := prognosis.Judge(look); (got != nil) != strings.HasSuffix(text, "!") {
				t.Errorf("%s: look %d of %q gave %v", name, i+1, looks, got)
			}
		}
	}
}

func TestGraceStartsAgainAfterAnExcuse(t *testing.T) {
	var prognosis Prognosis
	start := time.Now()
	for _, look := range []struct {
		at         int64
		starting   string
		conclusive bool
	}{{0, "", false}, {9, "", false}, {60, "operator", false}, {69, "", false}, {70, "", true}} {
		got, excuse := prognosis.Judge(Look{At: start.Add(seconds(look.at)), Starting: look.starting, Symptoms: []Symptom{{grace: keyGrace}}})
		if (got != nil) != look.conclusive || excuse != look.starting {
			t.Errorf("at %d s: got %v, %q", look.at, got, excuse)
		}
	}
}

func TestOnlyARegistrysFinalWordIsARefusal(t *testing.T) {
	for message, want := range map[string]bool{
		`rpc error: code = NotFound desc = failed to resolve reference: not found`:   true,
		`reading manifest 9 in quay.io/a/b: manifest unknown`:                        true,
		`pull access denied, repository does not exist or may require authorization`: true,
		`failed to authorize: unexpected status: 401 Unauthorized`:                   true,
		`dial tcp: lookup regsitry.example on 10.0.0.2:53: no such host`:             true,
		`unexpected status code: 429 Too Many Requests - toomanyrequests`:            false,
		`unexpected status from HEAD request: 503 Service Unavailable`:               false,
		`dial tcp 10.0.0.9:443: i/o timeout`:                                         false,
		`dial tcp: lookup registry.example on 10.0.0.2:53: server misbehaving`:       false,
		`dial tcp 10.0.0.9:443: connect: connection refused`:                         false,
		`pull QPS exceeded`: false,
		`failed to extract layer: write /var/lib/containerd/x: no space left on device`: false,
	} {
		if refusal().MatchString(message) != want {
			t.Errorf("%s: want %t", message, want)
		}
	}
}
