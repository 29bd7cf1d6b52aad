package cue

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"hash/maphash"
	"slices"
	"strconv"
	"sync"

	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/object"
)

// A program is evaluated once for each shape of input. The shape is the part of
// the input that the program reads, with a blank for each string that it only
// copies (proof.go). Evaluating it with a placeholder in each blank gives a
// template, which any input of that shape fills in.
//
// A template comes only from an evaluation in which nothing failed: two
// placeholders differ where the strings behind them may agree.

// maxShapes bounds each of the two generations of templates that a job keeps.
const maxShapes = 20_000

type shapes struct {
	lock         *sync.RWMutex
	young, older map[string]func() filler
	// epoch is when young was begun.
	epoch int
	// mark starts a placeholder. It is random, so that no text can pass for one.
	mark string
	// fillings holds those that no goroutine is using.
	fillings *sync.Pool
}

func newShapes() shapes {
	fillings := &sync.Pool{New: func() any { return &filling{seed: maphash.MakeSeed()} }}
	return shapes{lock: &sync.RWMutex{}, young: map[string]func() filler{}, mark: rand.Text(), fillings: fillings}
}

// byShape fails if the input needs an evaluation of its own. With exact, no string is left blank.
func (j *job) byShape(scope ir.Scope, exact bool) (map[string]any, bool) {
	s := j.shapes.fillings.Get().(*filling)
	defer j.shapes.fillings.Put(s)
	s.usage, s.key, s.blanks = j.uses, s.key[:0], s.blanks[:0]
	if exact {
		s.key = append(s.key, '=')
	}
	s.read(scope, j.uses.inputs, exact)
	j.shapes.lock.RLock()
	template := j.shapes.young[string(s.key)]
	j.shapes.lock.RUnlock()
	if template == nil {
		template = j.shapes.add(string(s.key), j.program.unit.env.Epoch, func() filler { return j.template(scope, exact) })
	}
	fill := template()
	if fill == nil {
		return nil, false
	}
	return fill(s).(map[string]any), true
}

func (s *shapes) add(key string, now func() int, create func() filler) func() filler {
	s.lock.Lock()
	defer s.lock.Unlock()
	if template := s.young[key]; template != nil {
		return template
	}
	template := s.older[key]
	if template == nil {
		template = sync.OnceValue(create)
	}
	epoch := 0
	if now != nil {
		epoch = now()
	}
	if len(s.young) >= maxShapes || epoch != s.epoch {
		s.young, s.older, s.epoch = map[string]func() filler{}, s.young, epoch
	}
	s.young[key] = template
	return template
}

func (j *job) template(scope ir.Scope, exact bool) filler {
	input, _ := j.abstract(scope, exact, func(i int) string { return j.shapes.mark + strconv.Itoa(i) + ";" })
	result := j.once(input, firstPending(input))
	if result.problems != nil || result.unsure && !exact {
		return nil
	}
	if fill := j.shapes.fillerOf(result.value); fill != nil {
		return fill
	}
	return func(*filling) any { return result.value }
}

// abstract returns the part of the scope that the program reads, with placeholders if there is a way to make them.
func (j *job) abstract(scope ir.Scope, exact bool, placeholder func(int) string) (ir.Scope, []string) {
	s := shaper{usage: j.uses, build: true, placeholder: placeholder}
	return s.read(scope, j.uses.inputs, exact).(map[string]any), s.blanks
}

// shaper walks an input once, for its shape's key and its blanks, and if asked to, for a copy.
type shaper struct {
	usage       *usage
	key         []byte
	blanks      []string
	build       bool
	placeholder func(int) string
}

func (s *shaper) text(kind byte, text string) {
	s.key = append(binary.AppendUvarint(append(s.key, kind), uint64(len(text))), text...)
}

func (s *shaper) blank(kind byte, text string) string {
	s.key, s.blanks = append(s.key, kind), append(s.blanks, text)
	if s.placeholder == nil {
		return text
	}
	return s.placeholder(len(s.blanks) - 1)
}

// read walks the part of a value that the reads at and below r lead to.
func (s *shaper) read(value any, r *reads, exact bool) any {
	fields, ok := value.(map[string]any)
	exact = exact || r != nil && r.inspected
	if !ok || r == nil || r.whole {
		return s.whole(value, r, exact)
	}
	var copied map[string]any
	if s.build {
		copied = map[string]any{}
	}
	s.key = append(s.key, '(')
	for _, child := range r.children {
		name := child.name
		field, ok := fields[name]
		if !ok {
			s.key, name, child = append(s.key, '-'), ir.More, nil
			field, ok = fields[name]
		}
		if !ok {
			s.key = append(s.key, '-')
		} else if field = s.read(field, child, exact); s.build {
			copied[name] = field
		}
	}
	return copied
}

func (s *shaper) whole(value any, r *reads, exact bool) any {
	switch v := value.(type) {
	case string:
		if exact {
			s.text('s', v)
		} else if text := s.blank('_', v); s.build {
			return text
		}
	case ir.Pending:
		if v.On == "" {
			s.key = append(s.key, '!')
		} else if on := s.blank('?', v.On); s.build {
			return ir.Pending{On: on}
		}
	case json.Number:
		s.text('n', string(v))
	case bool:
		s.text('b', strconv.FormatBool(v))
	case object.Provider:
		s.text('r', v.String())
	case nil:
		s.key = append(s.key, '0')
	case []any:
		var copied []any
		s.key = append(s.key, '[')
		for _, item := range v {
			item = s.whole(item, nil, exact)
			if s.build {
				copied = append(copied, item)
			}
		}
		s.key = append(s.key, ']')
		if s.build {
			return append([]any{}, copied...)
		}
	case map[string]any:
		return s.fields(v, r, exact)
	}
	return value
}

func (s *shaper) fields(fields map[string]any, r *reads, exact bool) any {
	var copied map[string]any
	if s.build {
		copied = make(map[string]any, len(fields))
	}
	var room [16]string
	names := room[:0]
	for name := range fields {
		names = append(names, name)
	}
	slices.Sort(names)
	s.key = append(s.key, '{')
	for _, name := range names {
		s.text('k', name)
		child := r.child(name)
		inspected := exact || child != nil && child.inspected || s.usage.labels[name] > 0
		if field := s.whole(fields[name], child, inspected); s.build {
			copied[name] = field
		}
	}
	s.key = append(s.key, '}')
	return copied
}
