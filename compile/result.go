package compile

import (
	"podc.dev/podc/diag"
	"podc.dev/podc/object"
)

// Result is what compiling a tree gives. It is safe for concurrent use.
type Result struct {
	// Set is nil when Diagnostics has errors. A failed gate is the exception:
	// it leaves the set whole, and is also among its policy's violations.
	Set *object.Set
	// Diagnostics are in reading order.
	Diagnostics diag.List
}

// Locate finds the line that set a value of an instance, such as
// Locate(app, "needs", "http", "host"). When no line sets that very value it
// gives the nearest enclosing one, and at last the instance.
func (r *Result) Locate(app object.Instance, path ...string) diag.Range {
	return diag.Range{}
}

// Text returns a file's text, by the name that a diag.Range gives it.
func (r *Result) Text(file string) ([]byte, bool) {
	return nil, false
}

// Quote returns the line on which a range starts, unless the line is unknown
// or may hold a Secret's value. Use it for all source text that is shown.
func (r *Result) Quote(at diag.Range) (string, bool) {
	return "", false
}
