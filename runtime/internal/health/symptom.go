package health

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/object"
)

// The kubelet starts a container again at once, then after 10 s, 20 s, 40 s and so on. It
// pulls an image again after 10 s. So each of these counts is reached in about a quarter of a minute.
const (
	crashLoop    = 3
	outOfMemory  = 2
	refusedPulls = 2
)

// A Job whose backoffLimit is above Kubernetes' default expects to fail for a while.
const defaultBackoffLimit = 6

// Symptom is something wrong with a container, which may or may not pass. Prognosis tells which.
type Symptom struct {
	Pod       map[string]any
	Container string
	// Reason is the kubelet's word for it, and Message a sentence that names the container.
	Reason, Message string
	// Exit is the container's last terminated state, if it has run. Its message is the container's own output.
	Exit map[string]any
	// Restarted says that another run has begun since Exit.
	Restarted bool

	// key is the same from one look to the next.
	key string
	// failed counts the tries that have failed, of which limit are conclusive.
	failed, limit int
	// grace is how long it must last to be conclusive.
	grace time.Duration
	// ownFault says that nothing else that is starting can be its cause.
	ownFault bool
	// sibling names another container of the pod that is still starting.
	sibling string
}

// ExitCode returns the status with which the container last ended, or nil.
func (s Symptom) ExitCode() *int {
	if s.Exit == nil {
		return nil
	}
	return new(int(count(s.Exit, "exitCode")))
}

// Repeated reports whether the symptom has shown often enough to be more than a stumble.
func (s Symptom) Repeated() bool { return s.failed >= s.limit }

// Symptoms lists what is wrong with the pods of a workload's present template.
func (e *Evidence) Symptoms(ctx context.Context, live map[string]any) (symptoms []Symptom) {
	pods := e.CurrentPods(ctx, live)
	for _, pod := range pods {
		// A pod that was evicted, or lost its node, is replaced.
		if !ended(pod) {
			symptoms = append(symptoms, e.symptomsOf(ctx, pod)...)
		}
	}
	if live["kind"] != "Job" {
		return symptoms
	}
	if !retriesByDefault(live) {
		return slices.DeleteFunc(symptoms, func(s Symptom) bool { return s.Exit != nil })
	}
	return append(symptoms, failedRuns(live, pods)...)
}

func retriesByDefault(job map[string]any) bool {
	spec := data.Map(job, "spec")
	ownPolicy := spec["podFailurePolicy"] != nil || spec["backoffLimitPerIndex"] != nil
	return !ownPolicy && count(spec, "backoffLimit") <= defaultBackoffLimit && count(job, "status", "succeeded") == 0
}

// failedRuns is the crash loop of a Job that makes a new pod for each try.
func failedRuns(job map[string]any, pods []map[string]any) []Symptom {
	var crashes []Symptom
	for _, pod := range pods {
		crash, crashed := firstCrash(pod)
		if crashed && ended(pod) && find(conditions(pod), "DisruptionTarget").status != "True" {
			crashes = append(crashes, crash)
		}
	}
	if len(crashes) == 0 {
		return nil
	}
	last := crashes[0]
	last.key, last.failed = kube.UID(job), len(crashes)/int(max(1, count(job, "spec", "parallelism")))
	last.Message = describeExit(last.Container, last.Exit, last.failed)
	if slices.ContainsFunc(pods, func(pod map[string]any) bool { return !ended(pod) }) {
		last.Restarted = true
	}
	return []Symptom{last}
}

func firstCrash(pod map[string]any) (Symptom, bool) {
	for _, c := range containersOf(pod) {
		// A sidecar is stopped when the others have ended.
		if c.crashes() > 0 && !c.ready() && (c.finishes || !ended(pod)) {
			return crashOf(pod, c), true
		}
	}
	return Symptom{}, false
}

func (e *Evidence) symptomsOf(ctx context.Context, pod map[string]any) (symptoms []Symptom) {
	for _, c := range containersOf(pod) {
		symptom, found := e.cannotStart(ctx, pod, c)
		if !found && c.crashes() > 0 {
			symptom, found = crashOf(pod, c), true
		}
		if found {
			symptoms = append(symptoms, symptom)
		}
	}
	return symptoms
}

func crashOf(pod map[string]any, c container) Symptom {
	exit := c.lastExit()
	s := Symptom{
		Pod: pod, Container: c.name(), Reason: data.String(exit, "reason"), Message: describeExit(c.name(), exit, c.crashes()),
		Exit: exit, Restarted: c.running(),
		key: kube.UID(pod) + "/" + c.name(), failed: c.crashes(), limit: crashLoop, sibling: startingSibling(pod, c),
	}
	if s.Reason == "OOMKilled" {
		s.limit, s.ownFault = outOfMemory, true
		if limit := data.String(c.spec, "resources", "limits", "memory"); limit != "" {
			s.Message += "; its limit is " + limit
		}
	}
	return s
}

// describeExit leaves out the number of crashes, so that a failure reads the same for as long as it lasts.
func describeExit(name string, exit map[string]any, crashes int) string {
	code := count(exit, "exitCode")
	switch reason := data.String(exit, "reason"); {
	case reason == "OOMKilled":
		return fmt.Sprintf("container %s ran out of memory (OOMKilled, status %d)", name, code)
	case reason == "StartError" || reason == "ContainerCannotRun":
		return fmt.Sprintf("container %s cannot run its command (%s, status %d)", name, reason, code)
	case crashes < 2:
		return fmt.Sprintf("container %s exited with status %d", name, code)
	}
	return fmt.Sprintf("container %s keeps crashing: it exited with status %d", name, code)
}

// siblingStartup is how long another container of the pod counts as starting, unless its probes allow more. It is
// short, since a proxy in front of a crashing app is never ready.
const siblingStartup = 10 * time.Second

func startingSibling(pod map[string]any, crashed container) string {
	for _, c := range containersOf(pod) {
		if c.name() == crashed.name() || c.ready() || c.crashes() > 0 {
			continue
		}
		young := time.Since(timeAt(c.status, "state", "running", "startedAt")) < siblingStartup+containerStartup(c.spec)
		if young || c.waiting() == "ContainerCreating" {
			return "container " + c.name()
		}
	}
	return ""
}

// cannotStart knows the reasons to wait that more waiting does not cure.
func (e *Evidence) cannotStart(ctx context.Context, pod map[string]any, c container) (s Symptom, found bool) {
	reason, message, image := c.waiting(), data.String(c.status, "state", "waiting", "message"), data.String(c.spec, "image")
	s = Symptom{Pod: pod, Container: c.name(), Reason: reason, key: kube.UID(pod) + "/" + c.name() + "/start"}
	var why string
	switch {
	case reason == "InvalidImageName":
		why, s.ownFault = fmt.Sprintf("%q is not a valid image name", image), true
	case reason == "ErrImageNeverPull":
		why, s.grace = fmt.Sprintf("its node lacks the image %s, and imagePullPolicy is Never", image), keyGrace
	case reason == "ErrImagePull" || reason == "ImagePullBackOff":
		var answer string
		answer, s.failed = e.refusedPull(ctx, pod, image, message)
		why, s.limit = fmt.Sprintf("the image %s cannot be pulled (ErrImagePull): %s", image, answer), refusedPulls
		if answer == "" {
			return s, false
		}
	case strings.HasPrefix(reason, "CreateContainer") && badSpec().MatchString(message):
		why, s.ownFault = badSpec().FindString(message), true
	case reason == "CreateContainerConfigError" || reason == "ContainerCreating" || reason == "PodInitializing":
		why, s.grace = e.missingInput(ctx, pod, c)
		if reason != "CreateContainerConfigError" {
			s.Reason = "FailedMount"
		}
	}
	s.Message = fmt.Sprintf("container %s cannot start: %s", c.name(), why)
	return s, why != ""
}

var (
	badSpec = lazy.Regexp(`container has runAsNonRoot and image (will run as root|has non-numeric user \(.*?\))|no command specified`)
	// refusal matches a registry's final word, as containerd, CRI-O and Docker pass it on. An outage, a timeout or a
	// rate limit is none.
	refusal = lazy.Regexp(`(?i)\bnot found\b|manifest unknown|name unknown|no such host|no match for platform|no matching manifest|` +
		`pull access denied|access to the resource is denied|\bunauthorized\b|403 Forbidden|no basic auth credentials`)
)

// refusedPull returns why the last pull of an image was refused, or "", and how many pulls have failed.
func (e *Evidence) refusedPull(ctx context.Context, pod map[string]any, image, message string) (why string, pulls int) {
	var latest string
	for _, event := range e.events(ctx, pod) {
		text, at := data.String(event, "message"), data.String(event, "lastTimestamp")
		if !strings.HasPrefix(text, fmt.Sprintf("Failed to pull image %q", image)) {
			continue
		}
		pulls += int(max(1, count(event, "count")))
		if at >= latest {
			latest, message = at, text
		}
	}
	// Without events, that the kubelet backs off is all there is to know.
	if pulls == 0 && strings.HasPrefix(message, "Back-off") {
		pulls = refusedPulls
	}
	return strings.ToLower(refusal().FindString(strings.ReplaceAll(message, image, ""))), pulls
}

// Witness returns the symptom that best shows why an object has failed or has had its time. Any pod that is
// not ready will do, if there is no worse one. Its Message is then empty.
func (e *Evidence) Witness(ctx context.Context, live map[string]any) (s Symptom, found bool) {
	pods := e.CurrentPods(ctx, live)
	if isCustom(live) {
		pods = e.pods(ctx, live)
	}
	for _, pod := range pods {
		if crash, crashed := firstCrash(pod); crashed {
			return crash, true
		}
	}
	for _, pod := range pods {
		for _, c := range containersOf(pod) {
			// A Job's pod is ready while it works.
			if c.running() && (!c.ready() || c.finishes) {
				return Symptom{Pod: pod, Container: c.name()}, true
			}
		}
	}
	return s, false
}

// String names the pod too.
func (s Symptom) String() string { return object.RefOf(s.Pod).String() + ": " + s.Message }
