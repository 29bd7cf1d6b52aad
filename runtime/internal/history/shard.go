package history

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	fast "github.com/goccy/go-json"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/kube/stored"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
)

const (
	// A change rewrites its instance's shard, so a shard takes only so many instances. One with CRDs fills it.
	shardSize = 64
	workers   = 8
)

var errMissing = errors.New("is missing")

// place finds a shard for a new instance.
func (x *Index) place(v version) int {
	weight := 1
	if slices.ContainsFunc(v.items, func(it item) bool { return it.Object.Ref.Kind == "CustomResourceDefinition" }) {
		weight = shardSize
	}
	n := slices.IndexFunc(x.Shards, func(full int) bool { return full+weight <= shardSize })
	if n < 0 {
		n, x.Shards = len(x.Shards), append(x.Shards, 0)
	}
	x.Shards[n] += weight
	return n
}

// put adds a version, and returns its name.
func (s *shard) put(v version) (string, error) {
	if s.Versions == nil {
		s.Versions, s.Contents = map[string]versionRecord{}, map[string]json.RawMessage{}
	}
	about, err := putContent(s, v.about)
	if err != nil {
		return "", err
	}
	record := versionRecord{About: about, Items: make([]string, len(v.items))}
	for i, it := range v.items {
		if record.Items[i], err = putContent(s, it); err != nil {
			return "", err
		}
		s.Groups.Add(it.Groups)
		for _, g := range it.Groups {
			record.Groups = append(record.Groups, g.ID)
		}
	}
	record.Groups = slices.Compact(slices.Sorted(slices.Values(record.Groups)))
	name := nameOf(fmt.Append(nil, record.About, record.Items))
	s.Versions[name] = record
	return name, nil
}

func putContent[T about | item](s *shard, content T) (string, error) {
	text, err := fast.Marshal(content)
	s.Contents[nameOf(text)] = text
	return nameOf(text), err
}

func nameOf(content []byte) string { return stored.Checksum(content)[:20] }

func (s *shard) get(name string) (v version, err error) {
	record, ok := s.Versions[name]
	intact := ok && data.Decode(bytes.NewReader(s.Contents[record.About]), &v.about) == nil
	v.items = make([]item, len(record.Items))
	for i, content := range record.Items {
		intact = intact && data.Decode(bytes.NewReader(s.Contents[content]), &v.items[i]) == nil && v.items[i].Object != nil &&
			s.Groups.Link(v.items[i].Groups)
	}
	if !intact {
		return version{}, errMissing
	}
	v.index()
	return v, nil
}

// keepOnly drops every other version, and what only those have.
func (s *shard) keepOnly(versions map[string]bool) {
	maps.DeleteFunc(s.Versions, func(name string, _ versionRecord) bool { return !versions[name] })
	used := map[string]bool{}
	for _, record := range s.Versions {
		used[record.About] = true
		for _, name := range slices.Concat(record.Items, record.Groups) {
			used[name] = true
		}
	}
	maps.DeleteFunc(s.Contents, func(name string, _ json.RawMessage) bool { return !used[name] })
	maps.DeleteFunc(s.Groups, func(id string, _ edges.Members) bool { return !used[id] })
}

// cache reads each document of one kind once.
type cache[K comparable, T any] struct {
	mu    sync.Mutex
	reads map[K]func() (*T, error)
}

func (c *cache[K, T]) get(ctx context.Context, key K, document stored.Document[T]) (*T, error) {
	c.mu.Lock()
	if c.reads == nil {
		c.reads = map[K]func() (*T, error){}
	}
	if c.reads[key] == nil {
		c.reads[key] = sync.OnceValues(func() (*T, error) {
			value, err := document.Read(ctx)
			return &value, err
		})
	}
	read := c.reads[key]
	c.mu.Unlock()
	return read()
}

// reader reads the shards and vaults that an index leads to.
type reader struct {
	Store
	shards cache[int, shard]
	vaults cache[string, vault]
}

func (r *reader) shardAt(ctx context.Context, n int) (*shard, error) {
	return r.shards.get(ctx, n, r.shard(n))
}

func (r *reader) vaultOf(ctx context.Context, namespace string) (*vault, error) {
	return r.vaults.get(ctx, namespace, r.vault(namespace))
}

func (r *reader) version(ctx context.Context, x Index, app object.Instance, step Step) (version, error) {
	n := x.Tracks[app].Shard
	s, err := r.shardAt(ctx, n)
	if err != nil {
		return version{}, err
	}
	v, err := s.get(step.Version)
	if err != nil {
		return v, fmt.Errorf("entry %d %w from the Secret %s/%s: try again, or restore that Secret", step.Entry, err,
			r.Cluster.StateNamespace, r.shard(n).Name)
	}
	return v, nil
}

// versions reads those of the steps that have one.
func (r *reader) versions(ctx context.Context, x Index, steps map[object.Instance]Step) (map[object.Instance]version, error) {
	var mu sync.Mutex
	versions := map[object.Instance]version{}
	return versions, parallel.Each(workers, slices.Collect(maps.Keys(steps)), func(app object.Instance) error {
		if !steps[app].Exists() {
			return nil
		}
		v, err := r.version(ctx, x, app, steps[app])
		mu.Lock()
		defer mu.Unlock()
		versions[app] = v
		return err
	})
}
