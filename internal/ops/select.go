package ops

// Select returns a view of the operations that keep accepts. Keep is given a
// shallow copy of each, which it may change.
func (v *View) Select(keep func(*Operation) bool) *View {
	if v == nil {
		return nil
	}
	var kept []Operation
	for _, o := range v.all {
		if keep(&o) {
			kept = append(kept, o)
		}
	}
	return newView(history{}, kept)
}
