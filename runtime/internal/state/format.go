package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/kube/stored"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/internal/rules/sharing"
	"podc.dev/podc/object"
)

const (
	// format must go up with any change that an older podc would misread, or
	// lose by saving.
	format = 2

	secretType           = "podc.dev/state"
	annotationGeneration = "podc.dev/generation"
	keyIndex             = "index"
)

type document struct {
	Summary
	Records   []Record   `json:"records"`
	Instances []Instance `json:"instances,omitempty"`
	// Groups explains those that the records name.
	Groups edges.Table `json:"groups,omitempty"`
}

// index is what the head says of the document.
type index struct {
	// Generation counts saves.
	Generation int      `json:"generation"`
	Writer     string   `json:"writer"`
	SHA256     string   `json:"sha256"`
	Shards     []string `json:"shards,omitempty"`
}

func encode(doc document) ([]byte, error) {
	for _, record := range doc.Records {
		doc.Groups.Add(record.Groups)
	}
	text, err := json.Marshal(doc)
	return stored.Pack(text, ""), err
}

func decode(packed []byte) (doc document, err error) {
	if err := stored.Unpack(packed, &doc); err != nil {
		return doc, err
	}
	for _, record := range doc.Records {
		if record.Ref == (object.Ref{}) {
			return doc, errors.New("a record names no object")
		}
		if !doc.Groups.Link(record.Groups) {
			return doc, errors.New("a record names a group of objects that is missing")
		}
	}
	return doc, nil
}

// layout keeps an index in the head, which names the shards.
type layout struct {
	cluster object.Cluster
	// writer tells this inventory's own saves from others' when a reply is lost.
	writer string
	// generation is the highest that was read or tried. Counting attempts, not successes, keeps shard names apart.
	generation int
	// used holds the other trees' instances that the document which is being saved rests on.
	used []sharing.Provider
}

func (l *layout) Secrets(checksum string, shards int) ([]map[string]any, error) {
	l.generation++
	secret := func(ref object.Ref) map[string]any {
		return stored.Secret(ref, secretType, l.cluster.Name, map[string]any{
			stored.AnnotationFormat: strconv.Itoa(format), annotationGeneration: strconv.Itoa(l.generation),
		})
	}
	head, next := Head(l.cluster), index{Generation: l.generation, Writer: l.writer, SHA256: checksum}
	secrets := []map[string]any{secret(head)}
	for n := range shards {
		shard := head
		shard.Name = fmt.Sprintf("%s.%d-%s-%d", head.Name, l.generation, l.writer, n+1)
		secrets, next.Shards = append(secrets, secret(shard)), append(next.Shards, shard.Name)
	}
	announce(secrets[0], l.used)
	text, err := json.Marshal(next)
	stored.SetContent(secrets[0], keyIndex, text)
	return secrets, err
}

func (l *layout) Index(head map[string]any) (stored.Index, error) {
	var at index
	found, err := strconv.Atoi(kube.Annotation(head, stored.AnnotationFormat))
	switch {
	case head["type"] != secretType:
		return stored.Index{}, fmt.Errorf("%s is not podc's, and has the name that the state of cluster %q needs: "+
			"rename it, or set cluster.stateNamespace", Head(l.cluster), l.cluster.Name)
	case err != nil || found < 1:
		return stored.Index{}, l.Damaged("it does not say which format it is in")
	case found > format:
		return stored.Index{}, &NewerError{l.cluster, found}
	case json.Unmarshal(stored.Content(head, keyIndex), &at) != nil:
		return stored.Index{}, l.Damaged("its index cannot be read")
	}
	l.generation = max(l.generation, at.Generation)
	return stored.Index{Save: fmt.Sprintf("%d-%s", at.Generation, at.Writer), Checksum: at.SHA256, Parts: at.Shards}, nil
}

func (l *layout) Damaged(cause string) error { return &DamagedError{l.cluster, cause} }

// DamagedError says that the stored state cannot be trusted.
type DamagedError struct {
	Cluster object.Cluster
	Cause   string
}

func (e *DamagedError) Error() string {
	return fmt.Sprintf("the state of cluster %q in Secret %s/%s is damaged: %s. Nothing was changed. Restore it from a backup, or run "+
		"`kubectl -n %[2]s delete secret %[3]s` and apply: that rebuilds it, and forgets only objects that the tree no longer has",
		e.Cluster.Name, e.Cluster.StateNamespace, stored.Name(e.Cluster.Name), e.Cause)
}

// NewerError says that a later release of podc wrote the state.
type NewerError struct {
	Cluster object.Cluster
	Format  int
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("the state of cluster %q in Secret %s/%s is in format %d, and this podc reads up to format %d. Nothing was changed. "+
		"Upgrade podc to the newer release that last applied this cluster",
		e.Cluster.Name, e.Cluster.StateNamespace, stored.Name(e.Cluster.Name), e.Format, format)
}
