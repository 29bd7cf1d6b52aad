package bind

import (
	"encoding/json"

	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// survey says which rare kinds of value an instance's results hold. Each has a search of its own, which this one spares.
type survey struct {
	pending, reference, paddedNumber, secretWord bool
}

// survey looks at the results of the instance's last pass, unless that has been done, perhaps in the last run.
func (in *instance) survey() survey {
	p := in.solved
	if p.surveyed == nil {
		var s survey
		in.results(func(_ []string, value any) { ir.Any(value, s.note) })
		p.surveyed = &s
	}
	return *p.surveyed
}

// note is a test for ir.Any that never holds, so that it sees every leaf.
func (s *survey) note(leaf any) bool {
	switch leaf := leaf.(type) {
	case lang.Pending:
		s.pending = true
	case object.Provider:
		s.reference = true
	case json.Number:
		s.paddedNumber = s.paddedNumber || ir.Padded(string(leaf))
	case string:
		s.secretWord = s.secretWord || hasSecretWord(leaf)
	}
	return false
}
