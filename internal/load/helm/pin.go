package helm

// Some texts must stay as they are although their draws cannot be made to give them: the live hash of a
// draw that is nowhere else, and a name that must be the same in a plan and in its apply. These are pinned.

import (
	"path"
	"slices"
	"strings"

	"podc.dev/podc/compile"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
)

// pin puts one text in place of another wherever a chart writes it. It lapses by itself once the
// chart writes another text there. It is part of a stored format.
type pin struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Key, for a text so short that it may stand elsewhere by chance, is the name of the field that it is for.
	Key string `json:"key,omitempty"`
}

const longPin = 10

func applyPins(objects []compile.ChartObject, pins []pin) {
	for _, p := range pins {
		for _, o := range objects {
			rewrite(o.Body, p.apply)
		}
	}
}

func (p pin) apply(key, text string) string {
	if p.Key != "" && p.Key != key {
		return text
	}
	for depth, inner := range layers(text) {
		if inner == p.From || (len(p.From) >= longPin || p.Key != "") && strings.Contains(inner, p.From) {
			text = strings.ReplaceAll(inner, p.From, p.To)
			for range depth {
				text = encode(text)
			}
			break
		}
	}
	return text
}

var checksum = lazy.Regexp(`^/spec/.*emplate/metadata/annotations/.* [0-9a-f]{40,}$`)

// pinsFor keeps the live texts of an object where they depend on the draws that its twin has varied.
// A pod's checksum is kept only if asked, since it may also cover a change that is to restart the pod.
func pinsFor(ours, twin, live map[string]string, checksums bool) (pins []pin) {
	for _, field := range changed(ours, twin) {
		if live[field] == "" || !checksums && checksum().MatchString(field+" "+ours[field]) {
			continue
		}
		mine, others := layers(ours[field]), layers(twin[field])
		depth := min(len(mine), len(others), len(layers(live[field]))) - 1
		spots := varyingSpots(mine[depth], others[depth])
		for _, s := range spots {
			p := pin{From: s.text[s.start:s.end], To: s.counterpart(undo(live[field], depth), true)}
			if len(p.From) < longPin {
				p.Key = data.Steps("/" + path.Base(field))[0]
			}
			if p.From != "" && p.To != "" && p.From != p.To {
				pins = append(pins, p)
			}
		}
	}
	return pins
}

var word = lazy.Regexp(`[\w+/]+=*$|[\w+/]+`)

// varyingSpots returns the words in which a text differs from its twin, or all of it if they are unlike and have no spaces.
func varyingSpots(text, twin string) (spots []*spot) {
	ours, theirs := word().FindAllStringIndex(text, -1), word().FindAllString(twin, -1)
	switch {
	case len(ours) != len(theirs) && len(strings.Fields(text)) > 1:
		return nil
	case len(ours) != len(theirs):
		return []*spot{{draw: &draw{}, text: text, end: len(text)}}
	}
	for i, at := range ours {
		if text[at[0]:at[1]] == theirs[i] {
			continue
		}
		// The parts of a date make one spot.
		if last := len(spots) - 1; last >= 0 && slices.Contains([]string{":", " ", "-", "."}, text[spots[last].end:at[0]]) {
			spots[last].end = at[1]
			continue
		}
		spots = append(spots, &spot{draw: &draw{}, text: text, start: at[0], end: at[1]})
	}
	for _, s := range spots {
		s.neighbours = spots
	}
	return spots
}
