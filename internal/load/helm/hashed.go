package helm

// Charts restart a pod by `include "secret.yaml" . | sha256sum`, which draws that file's keys and password hashes once
// more, only to hash them. Those take longer than all the rest of a render, and a checksum of cheap ones is just as
// random. A text can leave an include only as its result, in an error, or by a function that changes a map. If a cheap
// draw may have taken one of the last two ways, the render is done again without any. No cluster is ever given one.

import (
	"reflect"
	"slices"
	"strings"
	"text/template"

	"golang.org/x/crypto/bcrypt"
)

// checksumAt returns the index of the token that hashes what the action includes, or -1.
func (a action) checksumAt() int {
	if a.keyword() != "include" || slices.Contains(a.words, "=") {
		return -1
	}
	depth, previous := 0, ""
	for i, token := range a.tokens {
		switch {
		case isBlank(token):
			continue
		case token == "(":
			depth++
		case token == ")":
			depth--
		case token == "sha256sum" && previous == "|" && depth == 0:
			return i
		}
		previous = token
	}
	return -1
}

// hashing follows one render into and out of such actions.
type hashing struct {
	// allowed says that draws within them may be cheap.
	allowed bool
	depth   int
	// drawn says that a cheap draw was used, and held that its text has not been hashed yet.
	drawn, held bool
	// escaped says that a map was changed meanwhile.
	escaped bool
}

func (h *hashing) addFuncs(funcs template.FuncMap) {
	funcs["podcHashing"] = func(name string) string {
		h.depth++
		return name
	}
	funcs["podcHashed"] = func(text string) string {
		h.depth--
		h.held = h.held && h.depth > 0
		return text
	}
	for name := range strings.FieldsSeq("set unset merge mustMerge mergeOverwrite mustMergeOverwrite") {
		before(funcs, name, func([]reflect.Value) { h.escaped = h.escaped || h.held })
	}
}

func (h *hashing) takesCheap() bool { return h.allowed && h.depth > 0 }

func (h *hashing) note(d *draw) {
	if d.cheap {
		h.drawn, h.held = true, true
	}
}

// cheaply answers a call with a key or a hash that takes no time to make. It gives nil if there is none such.
func (c call) cheaply() []reflect.Value {
	switch c.name {
	case "genCA", "genSelfSignedCert", "genSignedCert":
		key := standardFuncs()["genPrivateKey"].(func(string) string)("ed25519")
		return reflect.ValueOf(standardFuncs()[c.name+"WithKey"]).Call(append(slices.Clip(c.args), reflect.ValueOf(key)))
	case "bcrypt", "htpasswd":
		hash, err := bcrypt.GenerateFromPassword([]byte(c.args[len(c.args)-1].String()), bcrypt.MinCost)
		badUser := c.name == "htpasswd" && strings.Contains(c.args[0].String(), ":")
		if err == nil && !badUser {
			return c.results(draw{Func: c.name, Text: string(hash)})
		}
	}
	return nil
}
