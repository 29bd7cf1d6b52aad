package control

import (
	"fmt"
	"slices"
	"strings"

	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
)

// LastGood is the stored document that outlives a broken source.
type LastGood struct {
	Commit string      `json:"commit,omitempty"`
	Set    *object.Set `json:"set,omitempty"`
	// Withheld names the instances whose secret values Set lacks, as runtime.Withhold gives them. Format 1 lacked none.
	Withheld map[object.Instance]string `json:"withheld,omitempty"`
	// Waits holds what Fold has taken out of the objects' After, by their place among Objects and then Hooks. Groups explains it.
	Waits  map[int][]edges.Group `json:"waits,omitempty"`
	Groups edges.Table           `json:"groups,omitempty"`
}

// Fold returns the document as it is stored, with each group of awaited objects only once.
func (g LastGood) Fold() LastGood {
	split, all := edges.Splitter(g.Set), slices.Concat(g.Set.Objects, g.Set.Hooks)
	g.Waits = map[int][]edges.Group{}
	for i, o := range all {
		if waits := split(o.After); waits.Groups != nil {
			all[i] = new(*o)
			all[i].After, g.Waits[i] = waits.Edges, waits.Groups
			g.Groups.Add(waits.Groups)
		}
	}
	g.Set = new(*g.Set)
	g.Set.Objects, g.Set.Hooks = all[:len(g.Set.Objects)], all[len(g.Set.Objects):]
	return g
}

// Unfold gives the objects of a document that was read all their edges again.
func (g LastGood) Unfold() error {
	if g.Set == nil {
		return nil
	}
	joiner := edges.Joiner{}
	for i, o := range slices.Concat(g.Set.Objects, g.Set.Hooks) {
		if !g.Groups.Link(g.Waits[i]) {
			return fmt.Errorf("the last good revision is damaged: it does not say what %s waits for", o.Ref)
		}
		o.After = joiner.Join(edges.Waits{Edges: o.After, Groups: g.Waits[i]})
	}
	return nil
}

// The format of a LastGood, and how its Secret's name starts.
const (
	LastGoodFormat = 2
	LastGoodPrefix = "podc-source."
)

// IsLastGood reports whether a Secret is the head of a LastGood. The names of its parts go on after a further dot.
func IsLastGood(name string) bool {
	id, ok := strings.CutPrefix(name, LastGoodPrefix)
	return ok && !strings.ContainsAny(id, ".-")
}
