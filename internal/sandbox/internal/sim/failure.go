package sim

// Failing as a kubelet does: with its reasons, its events, and its pauses between tries.

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podc.dev/podc/internal/base/lazy"
)

const firstBackOff, longestBackOff = 10 * time.Second, 5 * time.Minute

// backOff is the pause after so many earlier pauses.
func backOff(pauses int32) time.Duration { return min(firstBackOff<<min(pauses, 5), longestBackOff) }

// crashing is the state of a pod whose containers end as soon as they start. The first restart comes at once.
func crashing(pod *corev1.Pod, exit corev1.ContainerStateTerminated, now time.Time) state {
	exit.StartedAt = metav1.NewTime(now).Rfc3339Copy()
	exit.FinishedAt = exit.StartedAt
	if pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
		return state{phase: corev1.PodFailed, exit: &exit}
	}
	to := state{phase: corev1.PodRunning, reason: "CrashLoopBackOff", event: "BackOff", exit: &exit, restarts: 1}
	if len(pod.Status.ContainerStatuses) > 0 {
		was := pod.Status.ContainerStatuses[0]
		last := was.LastTerminationState.Terminated
		to.restarts = was.RestartCount + 1
		if last != nil && last.Reason == exit.Reason && now.Before(last.FinishedAt.Add(backOff(was.RestartCount-1))) {
			to.restarts, to.exit = was.RestartCount, last
		}
	}
	pause := backOff(to.restarts - 1)
	to.message = fmt.Sprintf("back-off %s restarting failed container=%s pod=%s_%s(%s)",
		pause, pod.Spec.Containers[0].Name, pod.Name, pod.Namespace, pod.UID)
	to.nextTry = to.exit.FinishedAt.Add(pause)
	return to
}

// pulling is the state of a pod whose image the registry does not have.
func pulling(pod *corev1.Pod, now time.Time) state {
	image := pod.Spec.Containers[0].Image
	answer := fmt.Sprintf("failed to pull and unpack image %[1]q: failed to resolve reference %[1]q: %[1]s: not found", image)
	to := state{
		phase: pod.Status.Phase, reason: "ImagePullBackOff", message: fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", image, answer),
		pullError: fmt.Sprintf("Failed to pull image %q: %s", image, answer), nextTry: now,
	}
	if pod.Status.StartTime != nil {
		to.nextTry = pod.Status.StartTime.Time
	}
	for ; !to.nextTry.After(now); to.pulls++ {
		to.nextTry = to.nextTry.Add(backOff(to.pulls))
	}
	return to
}

// imageName is the grammar of a reference: an optional registry, a path in lower case, a tag and a digest.
var imageName = lazy.Regexp(`^(([\w.-]+|\[[0-9a-fA-F:]+\])(:\d+)?/)?[a-z0-9]+(([._/]|__|-+)[a-z0-9]+)*(:\w[\w.-]{0,127})?` +
	`(@[a-z0-9]+:[0-9a-f]{32,})?$`)

// misnamed is the state of a pod with an image name that cannot be, or nil.
func misnamed(pod *corev1.Pod) *state {
	for _, c := range pod.Spec.Containers {
		if !imageName().MatchString(c.Image) {
			message := fmt.Sprintf("Failed to apply default image tag %[1]q: couldn't parse image name %[1]q: invalid reference format", c.Image)
			return &state{phase: corev1.PodPending, reason: "InvalidImageName", event: "InspectFailed", message: message, only: c.Name}
		}
	}
	return nil
}
