package kube

import (
	"context"
	"net/http"
	"net/url"

	"github.com/goccy/go-json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"podc.dev/podc/object"
)

const pageSize = "2000"

func (r Resource) path(namespace, name string) string {
	path := "/apis/" + r.APIVersion()
	if r.Group == "" {
		path = "/api/" + r.Version
	}
	if r.Namespaced && namespace != "" {
		path += "/namespaces/" + url.PathEscape(namespace)
	}
	path += "/" + r.Plural
	if name != "" {
		path += "/" + url.PathEscape(name)
	}
	return path
}

func (r Resource) secret() bool { return r.Group == "" && r.Kind == "Secret" }

// Get reads an object in its preferred version. It returns nil, and no error,
// when the object or its kind does not exist.
func (c *Client) Get(ctx context.Context, ref object.Ref) (map[string]any, error) {
	return c.GetVersion(ctx, ref, "")
}

// GetVersion is Get in one version.
func (c *Client) GetVersion(ctx context.Context, ref object.Ref, version string) (live map[string]any, err error) {
	r, err := c.Nearest(ctx, ref, version)
	if err == nil {
		err = c.do(ctx, request{method: http.MethodGet, path: r.path(ref.Namespace, ref.Name), secret: r.secret()}, &live)
	}
	if IsNoKind(err) || apierrors.IsNotFound(err) {
		return nil, nil
	}
	return live, err
}

// Nearest finds a ref's kind in a version or, where that is not served, in the
// preferred one: an object exists whichever version it is asked for in.
func (c *Client) Nearest(ctx context.Context, ref object.Ref, version string) (Resource, error) {
	r, err := c.Resource(ctx, ref.Group, version, ref.Kind)
	if IsNoKind(err) {
		return c.Resource(ctx, ref.Group, "", ref.Kind)
	}
	return r, err
}

// Query narrows a list.
type Query struct {
	// Namespace is empty for all of them.
	Namespace string
	// Labels and Fields are selectors.
	Labels, Fields string
	// MetadataOnly leaves out all but each object's kind and metadata.
	MetadataOnly bool
}

func (q Query) values() url.Values {
	values := url.Values{}
	if q.Labels != "" {
		values.Set("labelSelector", q.Labels)
	}
	if q.Fields != "" {
		values.Set("fieldSelector", q.Fields)
	}
	return values
}

// List reads every page of a list. Each item has its apiVersion and kind.
// Items may share the sets in their managedFields, so copy one to change it.
func (c *Client) List(ctx context.Context, r Resource, q Query) (items []map[string]any, err error) {
	alike := newSharer()
	_, err = c.eachItem(ctx, r, q, func(item map[string]any) {
		alike.share(item)
		items = append(items, item)
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}

// eachItem decodes a list's items one at a time, since all of them as maps take many times the room of their text.
func (c *Client) eachItem(ctx context.Context, r Resource, q Query, read func(map[string]any)) (resourceVersion string, err error) {
	req := r.listing(q)
	if q.MetadataOnly {
		req.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	}
	apiVersion := r.APIVersion()
	err = c.eachPage(ctx, req, func(p page) error {
		for _, text := range p.Items {
			item := map[string]any{}
			if err := decode(text, &item); err != nil {
				return err
			}
			item["apiVersion"], item["kind"] = apiVersion, r.Kind
			read(item)
		}
		resourceVersion = p.Metadata.ResourceVersion
		return nil
	})
	return resourceVersion, err
}

func (r Resource) listing(q Query) request {
	return request{method: http.MethodGet, path: r.path(q.Namespace, ""), query: q.values(), secret: r.secret()}
}

// page is part of a list, as objects or as a table.
type page struct {
	Metadata struct{ Continue, ResourceVersion string }
	Items    []json.RawMessage
	table
}

func (c *Client) eachPage(ctx context.Context, req request, read func(page) error) error {
	req.query.Set("limit", pageSize)
	for {
		var p page
		if err := c.do(ctx, req, &p); err != nil {
			return err
		}
		if err := read(p); err != nil || p.Metadata.Continue == "" {
			return err
		}
		req.query.Set("continue", p.Metadata.Continue)
	}
}

// ListKind is List for a kind in its preferred version. A kind that the
// cluster lacks has no objects.
func (c *Client) ListKind(ctx context.Context, group, kind string, q Query) ([]map[string]any, error) {
	r, err := c.Resource(ctx, group, "", kind)
	if IsNoKind(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return c.List(ctx, r, q)
}
