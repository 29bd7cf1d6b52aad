package helm

// A draw is one call of a template function that depends on chance or the clock.
// Its result is kept, and given again for as long as it still answers the call.

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"golang.org/x/crypto/bcrypt"

	"podc.dev/podc/internal/base/parallel"
)

// draw is part of a stored format.
type draw struct {
	// Call tells it from the other draws of one render, and means nothing once the chart or its
	// values change. It is empty for a draw that the chart no longer makes.
	Call string `json:"call,omitempty"`
	Func string `json:"func"`
	File string `json:"file"`
	// Text is the result. A certificate also has a Key. Of a recovered one, either may be lost, and empty.
	Text string `json:"text"`
	Key  string `json:"key,omitempty"`
	// Inputs is a digest of the operands that it is known to answer.
	Inputs string `json:"inputs,omitempty"`
	// Lands says where it shows in the objects, which is what identifies it from one revision to the next.
	Lands []landing `json:"lands,omitempty"`
	// cheap says that it is fit only to be hashed. Such a one is never stored.
	cheap bool
}

// family groups the functions whose results can stand in for each other. It is empty for one that draws nothing.
func family(function string) string {
	switch function {
	case "randAlphaNum", "randAlpha", "randAscii", "randNumeric":
		return "text"
	case "bcrypt", "htpasswd":
		return "hash"
	case "genCA", "genCAWithKey":
		return "authority"
	case "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey":
		return "certificate"
	case "randBytes", "randInt", "uuidv4", "shuffle", "now", "ago", "encryptAES", "genPrivateKey":
		return function
	}
	return ""
}

func (d *draw) isCertificate() bool {
	return family(d.Func) == "authority" || family(d.Func) == "certificate"
}

func (d *draw) isPEM() bool { return d.isCertificate() || d.Func == "genPrivateKey" }

// isFree reports whether the result says nothing about the operands.
func (d *draw) isFree() bool { return !d.isPEM() && family(d.Func) != "hash" && d.Func != "encryptAES" }

// draws holds draws by their calls.
type draws map[string]*draw

// drawer answers the calls of one render.
type drawer struct {
	// given gains each draw that has to be made.
	given draws
	// varies, if set, picks draws to be answered with another value, to see what depends on them. Given then stays as it is.
	varies func(*draw) bool
	// fixed, if set, holds functions to call in place of Helm's.
	fixed template.FuncMap

	hashing hashing
	counts  map[string]int
	used    []*draw
	// drew says that some call was not answered from given.
	drew bool
	// keyless holds the authorities that were asked to sign, and whose keys are lost.
	keyless []*draw
}

// funcs returns the template functions that draw. File names the template that is running.
func (w *drawer) funcs(file func() string) template.FuncMap {
	w.counts, w.used = map[string]int{}, nil
	funcs := template.FuncMap{}
	for name, function := range standardFuncs() {
		if family(name) == "" {
			continue
		}
		if w.fixed[name] != nil {
			function = w.fixed[name]
		}
		original := reflect.ValueOf(function)
		funcs[name] = reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
			return w.answer(call{name, file(), original, args})
		}).Interface()
	}
	w.hashing.addFuncs(funcs)
	return funcs
}

// call is a function with its operands.
type call struct {
	name, file string
	function   reflect.Value
	args       []reflect.Value
}

func (w *drawer) answer(c call) []reflect.Value {
	site := c.file + " " + c.name
	w.counts[site]++
	id, inputs := fmt.Sprint(site, " ", w.counts[site]), c.inputs()
	d := w.given[id]
	switch {
	case w.varies != nil && d != nil && (w.varies(d) || d.Inputs != inputs && (!d.isFree() || c.name == "shuffle")):
		return c.results(c.varied(*d))
	case w.varies != nil && d != nil:
		return c.results(*d)
	case d != nil && (!d.cheap || w.hashing.takesCheap()) && (d.Inputs == inputs || c.answeredBy(d)):
		d.Inputs = inputs
	case w.needsLostKey(c):
		return c.results(draw{Call: id, Func: c.name})
	default:
		var results []reflect.Value
		if w.hashing.takesCheap() {
			results = c.cheaply()
		}
		cheap := results != nil
		if !cheap {
			results = c.function.Call(c.args)
		}
		made, ok := c.drawOf(results)
		if !ok || w.varies != nil {
			return results
		}
		made.Call, made.Inputs, made.cheap = id, inputs, cheap
		d, w.given[id], w.drew = made, made, true
	}
	w.used = append(w.used, d)
	w.hashing.note(d)
	return c.results(*d)
}

func (w *drawer) needsLostKey(c call) bool {
	authority, signs := c.authority()
	i := slices.IndexFunc(w.used, func(d *draw) bool {
		return signs && d.isCertificate() && d.Key == "" && d.certificate().Key == authority.Key
	})
	if i >= 0 {
		w.keyless = append(w.keyless, w.used[i])
	}
	return i >= 0
}

func (c call) inputs() string {
	texts := []string{c.name}
	for _, arg := range c.args {
		texts = append(texts, fmt.Sprint(arg.Interface()))
	}
	return digestOf(texts)[:16]
}

// drawOf reads a function's results. It reports false for a failure.
func (c call) drawOf(results []reflect.Value) (*draw, bool) {
	if len(results) > 1 && !results[1].IsNil() {
		return nil, false
	}
	d := &draw{Func: c.name, File: c.file}
	switch result := results[0]; {
	case d.isCertificate():
		made := result.Convert(reflect.TypeFor[certificate]()).Interface().(certificate)
		d.Text, d.Key = made.Cert, made.Key
	case c.name == "now":
		d.Text = result.Interface().(time.Time).UTC().Format(time.RFC3339Nano)
	case c.name == "htpasswd":
		hash, ok := strings.CutPrefix(result.String(), c.args[0].String()+":")
		d.Text = hash
		return d, ok
	default:
		d.Text = fmt.Sprint(result.Interface())
	}
	return d, true
}

// results gives a draw the form of the function's results.
func (c call) results(d draw) []reflect.Value {
	var result any = d.Text
	switch {
	case d.isCertificate():
		result = d.certificate()
	case c.name == "now":
		result, _ = time.Parse(time.RFC3339Nano, d.Text)
	case c.name == "randInt":
		result, _ = strconv.Atoi(d.Text)
	case c.name == "htpasswd":
		result = c.args[0].String() + ":" + d.Text
	}
	signature := c.function.Type()
	results := []reflect.Value{reflect.ValueOf(result).Convert(signature.Out(0))}
	if signature.NumOut() > 1 {
		results = append(results, reflect.Zero(signature.Out(1)))
	}
	return results
}

// answeredBy reports whether a draw that was made for other operands, or for unknown ones, serves.
// A random text does whatever its length, since a password may be in use.
func (c call) answeredBy(d *draw) bool {
	switch family(c.name) {
	case "authority", "certificate":
		return c.certifiedBy(d)
	case "hash":
		return bcrypt.CompareHashAndPassword([]byte(d.Text), []byte(c.args[len(c.args)-1].String())) == nil
	case "encryptAES":
		return decrypt(c.args[0].String(), d.Text) == c.args[1].String()
	case "randInt":
		n, err := strconv.ParseInt(d.Text, 10, 64)
		return err == nil && c.args[0].Int() <= n && n < c.args[1].Int()
	case "shuffle":
		// What a recovered one was shuffled from is most often a draw, and lost.
		sorted := func(text string) []rune { return slices.Sorted(slices.Values([]rune(text))) }
		return d.Inputs == "" || slices.Equal(sorted(d.Text), sorted(c.args[0].String()))
	case "genPrivateKey":
		return d.Inputs == ""
	}
	return true
}

// decrypt gives no text for a wrong password, at which Helm's own function may panic.
func decrypt(password, sealed string) (plain string) {
	_ = parallel.Guard(func() (err error) {
		plain, err = standardFuncs()["decryptAES"].(func(string, string) (string, error))(password, sealed)
		return err
	})
	return plain
}

// varied returns a draw of the same form that differs in all its parts, however short it is.
func (c call) varied(d draw) draw {
	switch {
	case d.isPEM():
		other := standIn("other " + d.Call)
		d.Text, d.Key = other.Cert, other.Key
		if !d.isCertificate() {
			d.Text = other.Key
		}
	case c.name == "now":
		now, _ := time.Parse(time.RFC3339Nano, d.Text)
		d.Text = now.AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second + 111111111).Format(time.RFC3339Nano)
	case c.name == "randInt":
		n, _ := strconv.ParseInt(d.Text, 10, 64)
		if n++; n >= c.args[1].Int() {
			n = c.args[0].Int()
		}
		d.Text = strconv.FormatInt(n, 10)
	case shifted(d.Text) == d.Text:
		d.Text = strings.Repeat("a", len(d.Text))
	default:
		d.Text = shifted(d.Text)
	}
	return d
}

// shifted replaces each letter and digit by the next of its sort.
func shifted(text string) string {
	next := []byte(text)
	for i, b := range next {
		for _, sort := range []string{"az", "AZ", "09"} {
			if sort[0] <= b && b <= sort[1] {
				next[i] = sort[0] + (b-sort[0]+1)%(sort[1]-sort[0]+1)
			}
		}
	}
	return string(next)
}
