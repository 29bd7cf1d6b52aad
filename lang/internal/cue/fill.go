package cue

import (
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"unique"

	"podc.dev/podc/internal/model/ir"
)

// Most of a large tree's memory is the structs that filling makes, and many are equal: an app's labels
// wherever they stand, what a second round repeats of the first, a claim that only its size tells from
// others. So a struct or list that has lately been filled with the same strings is not made again.

// Such a part has few blanks, and neither its form nor a string in them is long. Others seldom recur, and would keep too much alive.
const maxSharedBlanks, maxSharedBytes = 4, 1024

// filler makes a value of the strings that fill a template's blanks.
type filler func(*filling) any

// filling is what one goroutine needs to fill in templates.
type filling struct {
	shaper
	seed maphash.Seed
	// recent is a hash table in which a newcomer takes the place of what it meets.
	recent [256]struct {
		part
		value any
	}
}

// part is all that a filled struct or list is made of.
type part struct {
	form   unique.Handle[string]
	blanks [maxSharedBlanks]string
}

// fillerOf is nil for a value with no placeholder, which all results then share.
func (s *shapes) fillerOf(value any) filler {
	switch value := value.(type) {
	case string:
		if join := s.joinerOf(value); join != nil {
			return func(f *filling) any { return join(f.blanks) }
		}
	case ir.Pending:
		if join := s.joinerOf(value.On); join != nil {
			return func(f *filling) any { return ir.Pending{On: join(f.blanks)} }
		}
	case []any:
		if fillers := s.fillersOf(value); fillers != nil {
			return s.sharing(value, func(f *filling) any {
				items := slices.Clone(value)
				for i, fill := range fillers {
					if fill != nil {
						items[i] = fill(f)
					}
				}
				return items
			})
		}
	case map[string]any:
		names := ir.Keys(value)
		values := make([]any, len(names))
		for i, name := range names {
			values[i] = value[name]
		}
		if fillers := s.fillersOf(values); fillers != nil {
			return s.sharing(value, func(f *filling) any {
				fields := make(map[string]any, len(names))
				for i, name := range names {
					if fillers[i] != nil {
						fields[name] = fillers[i](f)
					} else {
						fields[name] = values[i]
					}
				}
				return fields
			})
		}
	}
	return nil
}

func (s *shapes) fillersOf(values []any) (fillers []filler) {
	for i, value := range values {
		if fill := s.fillerOf(value); fill != nil {
			if fillers == nil {
				fillers = make([]filler, len(values))
			}
			fillers[i] = fill
		}
	}
	return fillers
}

// sharing makes the filler of a struct or list look among the recent ones first.
func (s *shapes) sharing(value any, fill filler) filler {
	text, used := s.formOf(value)
	if len(used) > maxSharedBlanks || len(text) > maxSharedBytes {
		return fill
	}
	form := unique.Make(text)
	return func(f *filling) any {
		wanted, hash := part{form: form}, maphash.Comparable(f.seed, form)
		for i, index := range used {
			if len(f.blanks[index]) > maxSharedBytes {
				return fill(f)
			}
			wanted.blanks[i], hash = f.blanks[index], hash*31+maphash.String(f.seed, f.blanks[index])
		}
		slot := &f.recent[hash%uint64(len(f.recent))]
		if slot.part != wanted {
			slot.value, slot.part = fill(f), wanted
		}
		return slot.value
	}
}

// formOf spells a part of a template out, and lists the blanks that it uses. The form numbers
// them by that list, so that it is the same wherever the part stands, and in any template.
func (s *shapes) formOf(value any) (form string, used []int) {
	spelling := shaper{usage: &usage{}}
	spelling.whole(value, nil, false)
	for _, text := range spelling.blanks {
		pieces, indexes := s.split(text)
		spelling.text('s', pieces[0])
		for i, index := range indexes {
			if !slices.Contains(used, index) {
				used = append(used, index)
			}
			if len(used) > maxSharedBlanks {
				return "", used
			}
			spelling.text(byte(slices.Index(used, index)), pieces[i+1])
		}
	}
	return string(spelling.key), used
}

// split gives the texts around the placeholders in a string, and the blank that each stands for.
func (s *shapes) split(text string) (pieces []string, indexes []int) {
	pieces = strings.Split(text, s.mark)
	indexes = make([]int, len(pieces)-1)
	for i := range indexes {
		var digits string
		digits, pieces[i+1], _ = strings.Cut(pieces[i+1], ";")
		indexes[i], _ = strconv.Atoi(digits)
	}
	return pieces, indexes
}

func (s *shapes) joinerOf(text string) func(blanks []string) string {
	pieces, indexes := s.split(text)
	if len(indexes) == 0 {
		return nil
	}
	return func(blanks []string) string {
		joined := pieces[0]
		for i, index := range indexes {
			joined += blanks[index] + pieces[i+1]
		}
		return joined
	}
}
