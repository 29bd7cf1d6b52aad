package kube

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podc.dev/podc/internal/base/lazy"
)

// UnreachableError says that no reply came.
type UnreachableError struct {
	Host string
	Err  error
}

func (e *UnreachableError) Error() string {
	if errors.Is(e.Err, io.EOF) {
		return fmt.Sprintf("cannot reach the cluster at %s: the connection was closed with no reply", e.Host)
	}
	return fmt.Sprintf("cannot reach the cluster at %s: %v", e.Host, e.Err)
}

func (e *UnreachableError) Unwrap() error { return e.Err }

// NoKindError says that discovery worked and the cluster does not serve a kind.
type NoKindError struct {
	Group, Version, Kind string
	// Served lists the versions in which the cluster does have the kind.
	Served []string
}

func (e *NoKindError) Error() string {
	kind := strings.TrimSuffix(e.Kind+"."+e.Group, ".")
	if len(e.Served) > 0 {
		return fmt.Sprintf("the cluster serves %s in %s, not in %s", kind, strings.Join(e.Served, ", "), e.Version)
	}
	return "the cluster has no kind " + kind
}

// IsNoKind reports whether err is a NoKindError.
func IsNoKind(err error) bool {
	_, ok := errors.AsType[*NoKindError](err)
	return ok
}

// Transient reports whether the same request may well succeed later.
func Transient(err error) bool {
	if _, ok := errors.AsType[*UnreachableError](err); ok {
		return true
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return false
	}
	// The server reports a body that does not fit its schema as its own fault.
	if strings.Contains(status.ErrStatus.Message, schemaMismatch) {
		return false
	}
	return status.ErrStatus.Code == http.StatusTooManyRequests || status.ErrStatus.Code >= http.StatusInternalServerError
}

// Code gives the HTTP status behind an error, or 0 if no reply came.
func Code(err error) int {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return int(status.ErrStatus.Code)
	}
	return 0
}

// Denied reports whether RBAC refused a request. Admission and quotas answer 403 as well.
func Denied(err error) bool {
	return apierrors.IsForbidden(err) &&
		(strings.Contains(err.Error(), `" cannot `) || strings.Contains(err.Error(), "is attempting to grant RBAC permissions"))
}

// WebhookDown reports whether a request failed because an admission or conversion webhook did not answer.
func WebhookDown(err error) bool {
	return err != nil && (strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "conversion webhook for"))
}

// Moved reports whether a write failed because the object is not the one that was read.
func Moved(err error) bool {
	return apierrors.IsConflict(err) || slices.Contains(InvalidFields(err), "metadata.uid")
}

// InvalidFields lists the fields for which the server refused an object.
func InvalidFields(err error) (paths []string) {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			if cause.Field != "" && !slices.Contains(paths, cause.Field) {
				paths = append(paths, cause.Field)
			}
		}
	}
	return paths
}

const schemaMismatch = "failed to create typed patch object"

func statusError(resp *http.Response) error {
	var status metav1.Status
	reply, _ := io.ReadAll(resp.Body)
	if json.Unmarshal(reply, &status) != nil || status.Kind != "Status" {
		status = metav1.Status{Message: "the API server answered " + resp.Status}
	}
	status.Status, status.Code = metav1.StatusFailure, int32(resp.StatusCode)
	seconds, err := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32)
	if err == nil && status.Details == nil {
		status.Details = &metav1.StatusDetails{RetryAfterSeconds: int32(seconds)}
	}
	return &apierrors.StatusError{ErrStatus: status}
}

var (
	// These are the server's own words, which hold names and no values.
	safeWords = lazy.Regexp(`User "[^"]*" cannot \w+ resource "secrets" in API group "" ` +
		`(?:in the namespace "[\w-]+"|at the cluster scope)` +
		`|namespaces "[\w-]+" not found|because it is being terminated|field is immutable|exceeded quota|failed calling webhook "[\w.-]+"` +
		`|admission webhook "[\w.-]+" denied the request|` + schemaMismatch)
	schemaPath = lazy.Regexp(`\): (\.(?:stringData|data|metadata|type|immutable)[\w./-]*): (?:expected|field not declared)`)
	plainPath  = lazy.Regexp(`^[\w.\[\]/-]+$`)
)

// scrub cuts the server's refusal of a Secret down to status and field paths.
func scrub(err error) error {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return err
	}
	from := refusal.ErrStatus
	to := metav1.Status{Status: from.Status, Code: from.Code, Reason: from.Reason, Details: &metav1.StatusDetails{}}
	var notes []string
	if path := schemaPath().FindStringSubmatch(from.Message); path != nil {
		notes = append(notes, "at "+path[1][1:])
	}
	if from.Details != nil {
		for _, cause := range from.Details.Causes {
			if plainPath().MatchString(cause.Field) {
				notes = append(notes, "at "+cause.Field)
				to.Details.Causes = append(to.Details.Causes, metav1.StatusCause{
					Type: cause.Type, Field: cause.Field, Message: safeWords().FindString(cause.Message),
				})
			}
		}
	}
	notes = append(notes, slices.Compact(safeWords().FindAllString(from.Message, -1))...)
	to.Message = fmt.Sprintf("the API server answered %d %s", from.Code, http.StatusText(int(from.Code)))
	if len(notes) > 0 {
		to.Message += ": " + strings.Join(notes, "; ")
	}
	return &apierrors.StatusError{ErrStatus: to}
}
