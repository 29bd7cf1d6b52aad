package helm

// Finding where each draw shows in a render's objects.

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"podc.dev/podc/compile"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/object"
)

// landing is a place at which a draw shows. It is part of a stored format.
type landing struct {
	Object string `json:"object"`
	Field  string `json:"field"`
	// Word is the last word before it, and Line a digest of all before it from the start of the line above.
	Word string `json:"word,omitempty"`
	Line string `json:"line,omitempty"`
	// Indirect says that the field only depends on the draw, as a checksum does.
	Indirect bool `json:"indirect,omitempty"`
}

// spot is a draw's text in a field of one render.
type spot struct {
	draw *draw
	// key says that it is the draw's private key.
	key    bool
	object int
	field  string
	// text is the field, decoded from base64 depth times.
	text  string
	depth int
	// The draw is text[start:end], in a form. A PEM block that stands as it is has no form, and is the block of number start.
	start, end int
	form       form
	// neighbours are the spots of the same text, this one among them, in order.
	neighbours []*spot
}

// form is a way in which a chart writes a draw.
type form int

const (
	asPEM form = iota
	asIs
	inBase64
	inBase64Twice
	inLowerCase
	inUpperCase
)

func (f form) of(text string) string {
	switch f {
	case inBase64:
		return encode(text)
	case inBase64Twice:
		return encode(encode(text))
	case inLowerCase:
		return strings.ToLower(text)
	case inUpperCase:
		return strings.ToUpper(text)
	}
	return text
}

const (
	// A text of this length is not in a field by chance.
	distinct = 6
	// maxProbes bounds the renders that vary a single draw.
	maxProbes = 24
)

// layout says where the draws of a render are.
type layout struct {
	spots []*spot
	lands map[*draw][]landing
	// names has a name for each object, which for one that is named at random is its kind and template.
	names []string
	// namedAtRandom says that there is such an object.
	namedAtRandom bool
}

// locate goes by a render's twins. It renders again with single draws varied, for those that a search for their text cannot place.
func (r release) locate(ctx context.Context, out rendering) (layout, error) {
	ours := make([]map[string]string, len(out.objects))
	for i, o := range out.objects {
		ours[i] = texts(o.Body)
	}
	compare := func(others []map[string]any) (fields [][]string) {
		for i := range ours {
			fields = append(fields, changed(ours[i], texts(others[i])))
		}
		return fields
	}
	// vary lists, by object, the fields that depend on some draws.
	vary := func(chosen ...*draw) ([][]string, error) {
		others, err := r.varied(ctx, out, func(d *draw) bool { return slices.Contains(chosen, d) })
		return compare(others), err
	}
	all := compare(out.twins)
	var err error
	l := layout{lands: map[*draw][]landing{}}
	for i, o := range out.objects {
		ref := r.refOf(o.Body)
		if ref.Namespace == r.request.Namespace {
			ref.Namespace = ""
		}
		name := ref.String()
		if slices.Contains(all[i], "/metadata/name") {
			name, l.namedAtRandom = sourceOf(o), true
		}
		l.names = append(l.names, name)
	}

	var unplaced []*draw
	for _, d := range out.used {
		if len(d.Text) < distinct && !d.isPEM() || !l.search(d, ours, all) {
			unplaced = append(unplaced, d)
		}
	}
	if len(unplaced) > 1 {
		// Most often they are defaults that the values have overruled.
		all, err = vary(unplaced...)
	}
	for i, d := range unplaced {
		fields := all
		if err == nil && i < maxProbes && len(out.used) > 1 && len(slices.Concat(all...)) > 0 {
			fields, err = vary(d)
		}
		if err != nil {
			return layout{}, err
		}
		if !l.search(d, ours, fields) {
			l.addIndirect(d, fields)
		}
	}
	l.addDirect()
	return l, nil
}

// refOf counts an object with no namespace to the release's, since a chart's own need not say whether they have one.
func (r release) refOf(body map[string]any) object.Ref { return refIn(r.request.Namespace, body) }

func refIn(namespace string, body map[string]any) object.Ref {
	ref := object.RefOf(body)
	ref.Namespace = cmp.Or(ref.Namespace, namespace)
	return ref
}

// search looks for a draw in some fields, and reports whether it is there.
func (l *layout) search(d *draw, ours []map[string]string, fields [][]string) bool {
	before := len(l.spots)
	parts := []string{d.Text}
	if d.isCertificate() {
		parts = []string{d.certificate().Cert, d.certificate().Key}
	}
	for i, paths := range fields {
		for _, path := range paths {
			for n, part := range parts {
				l.spots = append(l.spots, find(spot{draw: d, key: n == 1, object: i, field: path}, part, ours[i][path])...)
			}
		}
	}
	return len(l.spots) > before
}

// find returns the spots of a text in a field, in the innermost layer that has any.
func find(s spot, part, field string) (found []*spot) {
	if part == "" {
		return nil
	}
	for depth, text := range slices.Backward(layers(field)) {
		s.text, s.depth = text, depth
		if s.draw.isPEM() {
			s.start, s.form = slices.Index(pemBlocks(text, s.holdsKey()), part), asPEM
			if s.start >= 0 {
				return []*spot{&s}
			}
		}
		for s.form = asIs; s.form <= inUpperCase; s.form++ {
			written := s.form.of(part)
			for s.end = 0; strings.Contains(text[s.end:], written); {
				s.start = s.end + strings.Index(text[s.end:], written)
				s.end = s.start + len(written)
				found = append(found, new(s))
			}
			if found != nil {
				return found
			}
		}
	}
	return nil
}

func (s *spot) holdsKey() bool { return s.key || s.draw.Func == "genPrivateKey" }

func (l *layout) addIndirect(d *draw, fields [][]string) {
	for i, paths := range fields {
		for _, path := range paths {
			l.lands[d] = append(l.lands[d], landing{Object: l.names[i], Field: path, Indirect: true})
		}
	}
}

func (l *layout) addDirect() {
	type place struct {
		object, depth int
		field         string
	}
	together := map[place][]*spot{}
	for _, s := range slices.SortedStableFunc(slices.Values(l.spots), func(a, b *spot) int { return a.start - b.start }) {
		if s.form != asPEM {
			at := place{s.object, s.depth, s.field}
			together[at] = append(together[at], s)
		}
	}
	for _, s := range l.spots {
		at := landing{Object: l.names[s.object], Field: s.field}
		if s.form != asPEM {
			s.neighbours = together[place{s.object, s.depth, s.field}]
			at.Word = lastWord().FindString(s.outline(lineStart(s.text, s.start), s.start))
			at.Line = digestOf(strings.Fields(s.outline(lineStart(s.text, lineStart(s.text, s.start)-1), s.start)))[:8]
		}
		l.lands[s.draw] = append(l.lands[s.draw], at)
	}
}

var lastWord = lazy.Regexp(`\w+\W*$`)

func lineStart(text string, i int) int { return strings.LastIndex(text[:max(i, 0)], "\n") + 1 }

// outline returns a stretch of the spot's text, with no draws in it.
func (s *spot) outline(from, to int) string {
	return s.stretch(from, to, func(literal string) string { return literal }, func(*spot) string { return "*" })
}

// stretch spells out a part of the spot's text, in turns of literal text and draws.
func (s *spot) stretch(from, to int, literal func(string) string, drawn func(*spot) string) string {
	var out strings.Builder
	for _, n := range s.neighbours {
		if n.start >= from && n.end <= to {
			out.WriteString(literal(s.text[from:n.start]) + drawn(n))
			from = n.end
		}
	}
	return out.String() + literal(s.text[from:to])
}

// shows reports whether a draw's text, or its key, stands in an object.
func (l layout) shows(d *draw, key bool) bool {
	return slices.ContainsFunc(l.spots, func(s *spot) bool { return s.draw == d && s.key == key })
}

func isHook(o compile.ChartObject) bool { return kube.Annotation(o.Body, "helm.sh/hook") != "" }
