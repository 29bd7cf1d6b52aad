package helm

// A release is recorded in two Secrets, which are applied ahead of its objects. One says
// which revision it is at, and goes with it. The other holds its random values, and stays.

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"podc.dev/podc/compile"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/kube/stored"
	"podc.dev/podc/object"
)

const (
	recordFormat = 1
	recordType   = "podc.dev/release"
	// maxRecord leaves room below the most that a Secret holds.
	maxRecord = 1000 << 10
)

// revisionRecord is a stored format.
type revisionRecord struct {
	Revision int                 `json:"revision"`
	Event    object.ReleaseEvent `json:"event"`
	// Digest covers the chart and its values, and Output the objects that they gave.
	Digest string `json:"digest"`
	Output string `json:"output"`
	// Stamped is the chart's version with the digest that Flux added to it.
	Stamped string `json:"stamped,omitempty"`
	// Own lists the release's objects. Seen holds those that lookup gave, and Data has
	// a digest of the data of each Secret and ConfigMap among them that was asked for.
	Own  []object.Ref      `json:"own,omitempty"`
	Seen []map[string]any  `json:"seen,omitempty"`
	Data map[string]string `json:"data,omitempty"`
	// Unserved lists the API versions that the release brings, and that it did not see.
	Unserved []string `json:"unserved,omitempty"`
	// Masked lists each object's secret fields, and WasMasked those of the revision before, which the cluster may still have.
	Masked    map[string][]string `json:"masked,omitempty"`
	WasMasked map[string][]string `json:"wasMasked,omitempty"`
	// Renewal is when its first certificate is due.
	Renewal time.Time `json:"renewal,omitzero"`
}

// randomRecord is a stored format.
type randomRecord struct {
	Draws []*draw `json:"draws"`
	Pins  []pin   `json:"pins,omitempty"`
}

// recordSecret is where a record is kept, and what was read there.
type recordSecret[T any] struct {
	ref object.Ref
	// packed is empty if there is no record.
	packed, digest string
	content        T
}

var notInName = lazy.Regexp(`[^a-z0-9]+`)

// releaseID tells a release from all others of its namespace, also from those of other charts that share its name.
func releaseID(request compile.ChartRequest, chart string) string {
	id := request.Release
	for _, part := range []string{chart, request.Key} {
		part = strings.Trim(notInName().ReplaceAllString(strings.ToLower(part), "-"), "-")
		if part != "" && part != "main" && part != request.Release {
			id += "." + strings.TrimRight(part[:min(len(part), 63)], "-")
		}
	}
	return id
}

func readRecord[T any](ctx context.Context, cluster *Cluster, namespace, name string) (recordSecret[T], error) {
	r := recordSecret[T]{ref: object.Ref{Kind: "Secret", Namespace: namespace, Name: name}}
	live, err := cluster.get(ctx, "v1", r.ref)
	if err != nil || live == nil {
		return r, err
	}
	format, _ := strconv.Atoi(kube.Annotation(live, stored.AnnotationFormat))
	if format > recordFormat {
		cause := fmt.Sprintf("is recorded in %s in format %d, and this podc reads up to %d", r.ref, format, recordFormat)
		return r, Mistake{Code: diag.Unsupported, Cause: cause, Help: "upgrade podc"}
	}
	r.packed = data.String(live, "data", object.RecordKey)
	if format < 1 || stored.Unpack([]byte(undo(r.packed, 1)), &r.content) != nil {
		return r, Mistake{
			Code:  diag.Conflict,
			Cause: fmt.Sprintf("has a damaged record in %s", r.ref),
			Help:  fmt.Sprintf("restore it, or run `kubectl -n %s delete secret %s` to have it made anew", namespace, name),
		}
	}
	r.digest = digestOf(r.content)
	return r, nil
}

func (r recordSecret[T]) exists() bool { return r.packed != "" }

// with returns the Secret with a content. Its bytes stay the same if that does.
func (r recordSecret[T]) with(content T, annotations map[string]any) (compile.ChartObject, error) {
	packed, record := r.packed, &object.Record{}
	if r.exists() {
		record.Basis = stored.Checksum([]byte(r.packed))
	}
	if digestOf(content) != r.digest {
		text, err := json.Marshal(content)
		if err != nil {
			return compile.ChartObject{}, err
		}
		zipped := stored.Pack(text, "")
		if len(zipped) > maxRecord {
			return compile.ChartObject{}, Mistake{Code: diag.Limit, Cause: fmt.Sprintf("has more to record than %s can hold", r.ref)}
		}
		packed = encode(string(zipped))
	}
	annotations[stored.AnnotationFormat] = strconv.Itoa(recordFormat)
	body := map[string]any{
		"apiVersion": "v1", "kind": "Secret", "type": recordType,
		"metadata": map[string]any{"name": r.ref.Name, "namespace": r.ref.Namespace, "annotations": annotations},
		"data":     map[string]any{object.RecordKey: packed},
	}
	masked := []string{"/data/" + object.RecordKey}
	return compile.ChartObject{Body: body, Template: "the release's record", Record: record, Random: masked}, nil
}
