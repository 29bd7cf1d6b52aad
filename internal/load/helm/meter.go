package helm

import (
	"context"
	"encoding/base64"
	"fmt"
	"math"
	"path"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/text"
)

// The limits of one render.
const (
	// maxSteps counts the turns of loops, the calls of templates, and the stretches of text.
	maxSteps = 5_000_000
	// maxPrinted counts text again in each template that includes it.
	maxPrinted = 128 << 20
	maxValue   = 64 << 20
	// maxHandled bounds the sum of all strings and lists that commands make.
	maxHandled = 1 << 30
	maxItems   = 10_000_000
	maxRandom  = 1_000_000
	maxNesting = 1000
	// maxFrames of Go's stack leave room for the 1,000 nested includes that Helm allows.
	maxFrames = 40_000
)

// meter watches one render through the functions that instrument puts in its templates. It ends a
// render by ending its goroutine: an error would be copied at each level of a deep recursion.
type meter struct {
	ctx context.Context
	// stopped says why the meter ended the render.
	stopped error
	// places are the lines of the chart's templates, and at is the last one that was reached.
	places []place
	at     int
	// pointers holds the chart's files that are Git LFS pointers.
	pointers []*common.File

	// inspected is as for instrument, and asks is told each API version that the chart looks for, or "" if that could be any.
	inspected bool
	asks      func(apiVersion string)

	steps, printed, handled int
}

type place struct {
	file string
	line int
}

// meteredTemplates holds a chart's rewritten templates, for all its renders. Its zero value is ready for use.
type meteredTemplates struct {
	mu sync.Mutex
	// files holds each under every name that it has been given, since a dependency may have aliases.
	files map[namedFile]*common.File
	// places only grows.
	places []place
}

type namedFile struct {
	name string
	*common.File
	inspected bool
}

// rewrite replaces a chart's own templates, and returns the places of all so far.
func (t *meteredTemplates) rewrite(c *chart.Chart, inspected bool) []place {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.files == nil {
		t.files = map[namedFile]*common.File{}
	}
	// The list is shared with other copies of the chart.
	c.Templates = slices.Clone(c.Templates)
	for i, file := range c.Templates {
		key := namedFile{path.Join(c.ChartFullPath(), file.Name), file, inspected}
		if t.files[key] == nil {
			t.files[key] = &common.File{Name: file.Name, Data: []byte(instrument(string(file.Data), inspected, func(line int) int {
				t.places = append(t.places, place{key.name, line})
				return len(t.places) - 1
			}))}
		}
		c.Templates[i] = t.files[key]
	}
	return t.places
}

// attach makes a chart's templates report to the meter.
func (m *meter) attach(c *chart.Chart, templates *meteredTemplates) {
	m.places = templates.rewrite(c, m.inspected)
	for _, file := range c.Files {
		if text.IsLFSPointer(file.Data) {
			m.pointers = append(m.pointers, &common.File{Name: path.Join(c.ChartFullPath(), file.Name), Data: file.Data})
		}
	}
	for _, dependency := range c.Dependencies() {
		m.attach(dependency, templates)
	}
}

// file names the template that is running, if the templates are attached.
func (m *meter) file() string {
	if m.steps == 0 {
		return ""
	}
	return m.places[m.at].file
}

func (m *meter) stop(err error) {
	m.stopped = err
	runtime.Goexit()
}

// limit stops the render if an amount is past its limit, or the context has ended.
func (m *meter) limit(amount, most float64, what string) {
	if err := m.ctx.Err(); err != nil {
		m.stop(err)
	}
	if amount <= most {
		return
	}
	const help = "look for a loop or a template that never ends, or a number that is too large"
	m.stop(Mistake{Code: diag.Limit, Cause: what + m.near(), Help: help})
}

// near ends a message with the last line that was reached, if there is one.
func (m *meter) near() string {
	if m.steps == 0 {
		return ""
	}
	return fmt.Sprintf(", near %s:%d", m.places[m.at].file, m.places[m.at].line)
}

const (
	tooManySteps = "takes more than 5,000,000 steps"
	tooMuchText  = "prints more than 128 MiB"
	tooLarge     = "makes a value of more than 64 MiB"
	tooMuchData  = "handles more than 1 GiB of values"
	tooManyItems = "makes a list of more than 10,000,000 items"
	tooRandom    = "draws more than 1,000,000 random characters"
	tooNested    = "has a value that holds itself"
	tooDeep      = "has a template that includes itself without end"
)

// step comes before a stretch of text, a turn of a loop, and a call of a template.
func (m *meter) step(printed, at int) string {
	m.at, m.steps, m.printed = at, m.steps+1, m.printed+printed
	m.limit(float64(m.steps), maxSteps, tooManySteps)
	m.limit(float64(m.printed), maxPrinted, tooMuchText)
	// Measuring the stack takes as long as it is deep.
	if m.steps%256 == 0 {
		m.limit(float64(runtime.Callers(maxFrames, make([]uintptr, 1))), 0, tooDeep)
	}
	return ""
}

// value is given the result of each command that makes one. A reflect.Value passes through a template function unchanged.
func (m *meter) value(v reflect.Value) reflect.Value {
	switch v.Kind() {
	case reflect.String:
		m.handled += v.Len()
		m.limit(float64(v.Len()), maxValue, tooLarge)
	case reflect.Slice:
		m.handled += v.Len()
		if v.Type().Elem().Kind() != reflect.Uint8 {
			m.limit(float64(v.Len()), maxItems, tooManyItems)
		}
	}
	m.limit(float64(m.handled), maxHandled, tooMuchData)
	if m.pointers != nil && v.IsValid() {
		m.refusePointers(v.Interface())
	}
	return v
}

// refusePointers stops a render that has read a Git LFS pointer, in any of the forms that .Files gives.
func (m *meter) refusePointers(value any) {
	var read string
	switch value := value.(type) {
	case string:
		read = value
	case []byte:
		read = string(value)
	case []string:
		read = strings.Join(value, "\n")
	}
	for _, file := range m.pointers {
		_, digest, _ := strings.Cut(string(file.Data), "oid ")
		if strings.Contains(read, strings.Fields(digest)[0]) || strings.Contains(read, base64.StdEncoding.EncodeToString(file.Data)) {
			m.stop(unusable(file.Name, text.ErrLFSPointer))
		}
	}
}

// whole is given a value that is about to be written out or copied.
func (m *meter) whole(v reflect.Value) reflect.Value {
	m.value(v)
	m.measure(v, 0, 0)
	return v
}

// print is given a value that is about to be printed.
func (m *meter) print(v reflect.Value) reflect.Value {
	m.printed += m.measure(m.value(v), 0, 0)
	m.limit(float64(m.printed), maxPrinted, tooMuchText)
	return v
}

// measure adds a value's size to a sum. A small value may be large when written out, if its parts are shared.
func (m *meter) measure(v reflect.Value, sum, depth int) int {
	m.limit(float64(depth), maxNesting, tooNested)
	switch v.Kind() {
	case reflect.Interface:
		return m.measure(v.Elem(), sum, depth)
	case reflect.String:
		sum += v.Len()
	case reflect.Map:
		for key, item := range v.Seq2() {
			sum = m.measure(item, m.measure(key, sum, depth), depth+1)
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			sum += v.Len()
			break
		}
		for i := range v.Len() {
			sum = m.measure(v.Index(i), sum, depth+1)
		}
	}
	// Each value takes a separator and its indentation.
	sum += 1 + depth
	m.limit(float64(sum), maxValue, tooLarge)
	return sum
}

// addFuncs adds the meter's functions, and checks the operands of those that make much from little.
func (m *meter) addFuncs(funcs template.FuncMap) {
	funcs["podcStep"], funcs["podcValue"], funcs["podcWhole"], funcs["podcPrint"] = m.step, m.value, m.whole, m.print
	funcs["podcTemplate"] = func(source string) string {
		if !strings.Contains(source, "{{") {
			return source
		}
		if asksOpenly(source) {
			m.asks("")
		}
		return instrument(source, m.inspected, func(int) int { return m.at })
	}
	funcs["podcAsks"] = func(apiVersion string) string {
		m.asks(apiVersion)
		return apiVersion
	}
	check := func(names string, most float64, what string, size func(operands) float64) {
		for name := range strings.FieldsSeq(names) {
			before(funcs, name, func(args []reflect.Value) { m.limit(size(args), most, what) })
		}
	}
	check("randAlphaNum randAlpha randAscii randNumeric randBytes", maxRandom, tooRandom, func(o operands) float64 { return o.size(0) })
	check("until", maxItems, tooManyItems, func(o operands) float64 { return math.Abs(o.size(0)) })
	check("untilStep", maxItems, tooManyItems, func(o operands) float64 { return turns(o.size(0), o.size(1), o.size(2)) })
	check("seq", maxItems, tooManyItems, seqLength)
	check("repeat", maxValue, tooLarge, func(o operands) float64 { return o.size(0) * o.size(1) })
	check("indent nindent", maxValue, tooLarge, func(o operands) float64 { return o.size(0) * (1 + o.count(1, "\n")) })
	check("replace", maxValue, tooLarge, func(o operands) float64 { return o.size(1) * o.count(2, o[0].String()) })
	check("join", maxValue, tooLarge, func(o operands) float64 { return o.size(0) * o.size(1) })
	check("wrapWith", maxValue, tooLarge, func(o operands) float64 { return o.size(1) * o.size(2) / max(1, o.size(0)) })
	check("regexReplaceAll mustRegexReplaceAll regexReplaceAllLiteral mustRegexReplaceAllLiteral", maxValue, tooLarge, replacedLength)
}

// operands are those of a template function.
type operands []reflect.Value

// size returns an integer's value, or a string's or a list's length.
func (o operands) size(i int) float64 {
	v := reflect.ValueOf(o[i].Interface())
	switch v.Kind() {
	case reflect.Int:
		return float64(v.Int())
	case reflect.String, reflect.Slice:
		return float64(v.Len())
	}
	return 0
}

func (o operands) count(i int, part string) float64 {
	return float64(strings.Count(o[i].String(), part))
}

func turns(start, stop, step float64) float64 {
	if step == 0 {
		return 0
	}
	return (stop - start) / step
}

// seqLength follows seq's forms: an end, a start and an end, or a start, a step and an end.
func seqLength(o operands) float64 {
	n := o[0].Interface().([]int)
	switch len(n) {
	case 1:
		return math.Abs(float64(n[0]))
	case 2:
		return math.Abs(float64(n[1]) - float64(n[0]))
	case 3:
		return turns(float64(n[0]), float64(n[2]), float64(n[1]))
	}
	return 0
}

func replacedLength(o operands) float64 {
	most := o.size(1) * o.size(2)
	if most <= maxValue {
		return most
	}
	pattern, err := regexp.Compile(o[0].String())
	if err != nil {
		return 0
	}
	return o.size(2) * float64(len(pattern.FindAllStringIndex(o[1].String(), int(maxValue/o.size(2))+1)))
}
