package helm

// Go's templates cannot be interrupted, and Helm's engine hands out neither its
// templates nor its output until it is done. So each template is rewritten to
// report to a meter as it runs, without changing what it prints:
//
//	{{ range until 2 }}x{{ .b | quote }}y{{ end }}
//	{{ range until 2 | podcValue }}{{podcStep 2 0}}x{{ .b | podcWhole | quote | podcPrint }}y{{ end }}
//
// The rewriting goes by tokens, since Go's parser does not say where a node ends.

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const blank = " \t\r\n"

// ownPrefix starts the name of each function that is podc's alone. A chart, or a value that it gives to tpl, cannot call one.
const ownPrefix = "podc"

// action is one {{ … }} of a template.
type action struct {
	// open and close are its delimiters, with their trim markers.
	open, close string
	tokens      []string
	// words are the tokens that are not blank. A comment has none.
	words []string
}

// step is a call of podcStep, which stands before an offset of the rewritten template.
type step struct {
	offset, printed, place int
	marker                 string
}

// instrument rewrites a template. It calls place for the number by which the meter knows a line.
// Inspected says that the meter must also know the line of each call that may inspect a late value.
func instrument(source string, inspected bool, place func(line int) int) string {
	var out strings.Builder
	out.Grow(len(source) + 32*strings.Count(source, "{{"))
	var steps []step
	var last action
	// Go lets a definition that is blank yield to another, so it must stay blank.
	inBlankDefinition := false
	// straight says that whatever reaches this text has just come from the last step, which can thus count it.
	straight := false
	for line := 1; source != ""; {
		text, _, _ := strings.Cut(source, "{{")
		next, rest := scanAction(source[len(text):])
		printed := text
		marker := ""
		if strings.HasSuffix(last.close, "-}}") {
			printed, marker = strings.TrimLeft(printed, blank), " -"
		}
		if strings.HasPrefix(next.open, "{{-") {
			printed = strings.TrimRight(printed, blank)
		}
		inBlankDefinition = inBlankDefinition && strings.TrimSpace(printed) == ""
		at, inspects := line, inspected && next.inspects()
		if inspects {
			at += strings.Count(text, "\n")
		}
		switch {
		case printed != "" && !inBlankDefinition && !straight, last.keyword() == "range", next.calls(), next.draws(), inspects:
			steps, straight = append(steps, step{out.Len(), len(printed), place(at), marker}), true
		case straight:
			steps[len(steps)-1].printed += len(printed)
		}
		out.WriteString(text)
		out.WriteString(next.open)
		next.writeMetered(&out)
		out.WriteString(next.close)

		straight = straight && !next.branches() && !next.calls()
		inBlankDefinition = next.keyword() == "define" || next.keyword() == "block" || inBlankDefinition && next.words == nil
		line += strings.Count(source[:len(source)-len(rest)], "\n")
		last, source = next, rest
	}
	return withSteps(out.String(), steps)
}

func withSteps(source string, steps []step) string {
	var out strings.Builder
	out.Grow(len(source) + 32*len(steps))
	from := 0
	for _, s := range steps {
		out.WriteString(source[from:s.offset])
		fmt.Fprintf(&out, "{{podcStep %d %d%s}}", s.printed, s.place, s.marker)
		from = s.offset
	}
	out.WriteString(source[from:])
	return out.String()
}

// scanAction reads the action with which source starts, if it is not empty.
func scanAction(source string) (a action, rest string) {
	if source == "" {
		return a, ""
	}
	a = action{open: "{{", tokens: make([]string, 0, 16)}
	if len(source) > 3 && source[2] == '-' && strings.Contains(blank, source[3:4]) {
		a.open = source[:4]
	}
	rest = source[len(a.open):]
	if strings.HasPrefix(rest, "/*") {
		_, after, _ := strings.Cut(rest[2:], "*/")
		a.tokens, rest = []string{rest[:len(rest)-len(after)]}, after
	}
	for rest != "" {
		token := nextToken(rest)
		rest = rest[len(token):]
		if strings.HasSuffix(token, "}}") {
			a.close = token
			break
		}
		a.tokens = append(a.tokens, token)
		if !isBlank(token) {
			a.words = append(a.words, token)
		}
	}
	return a, rest
}

// nextToken returns a closing delimiter, a run of blanks, a quoted string, a word, or else one byte.
func nextToken(source string) string {
	rest := strings.TrimLeft(source, blank)
	switch {
	case strings.HasPrefix(source, "}}"):
		return "}}"
	case len(rest) < len(source):
		return source[:len(source)-len(strings.TrimPrefix(rest, "-}}"))]
	}
	quoted, err := strconv.QuotedPrefix(source)
	if err == nil {
		return quoted
	}
	return source[:max(1, strings.IndexAny(source, blank+"()|=}\"'`"))]
}

func isBlank(token string) bool { return strings.Contains(blank, token[:1]) }

func (a action) keyword() string {
	if a.words == nil {
		return ""
	}
	return a.words[0]
}

func (a action) branches() bool {
	return slices.Contains([]string{"if", "else", "range", "with", "define", "block", "end", "break", "continue"}, a.keyword())
}

// calls reports whether the action runs another template, and so may recurse.
func (a action) calls() bool {
	return slices.ContainsFunc(a.words, func(word string) bool {
		return word == "include" || word == "tpl" || word == "template" || word == "block"
	})
}

// draws reports whether the action calls on chance or the clock, and so must know where it is.
func (a action) draws() bool {
	return slices.ContainsFunc(a.words, func(word string) bool { return family(word) != "" })
}

// final returns the meter's function for the value of the whole action, if it has one.
func (a action) final() string {
	keyword := a.keyword()
	switch {
	case slices.Contains([]string{"", "define", "end", "break", "continue"}, keyword):
		return ""
	case keyword == "else" && len(a.words) == 1, keyword == "template" && len(a.words) == 2:
		return ""
	case slices.Contains([]string{"if", "else", "range", "with", "template", "block"}, keyword):
		return "podcValue"
	case keyword[0] == '$' && slices.Contains(a.words, "="):
		return "podcValue"
	}
	return "podcPrint"
}

// command is the state of the command that is being written, at one depth of parentheses.
type command struct {
	// wrapper is the meter's function for the command's operands, and wrapping says that one is open.
	wrapper  string
	wrapping bool
	// head is its first word, and operands says that more has followed.
	head     string
	operands bool
	// piped says that it is given the result of another.
	piped bool
}

// note is given each token of the command, and ( for what stands in parentheses.
func (c *command) note(token string) {
	switch {
	case token == "=":
		// So far there were only the variables that the pipeline is assigned to.
		c.head, c.operands = "", false
	case c.head != "":
		c.operands = true
	case !slices.Contains([]string{"if", "else", "range", "with"}, token):
		c.head = token
	}
}

// makesValue reports whether the result may be a new text or list. A field, a literal, a
// truth value and one of the operands are not.
func (c command) makesValue() bool {
	switch c.head {
	case "and", "or", "not", "eq", "ne", "lt", "le", "gt", "ge", "empty", "hasKey", "kindIs", "typeIs", "default", "ternary", "dict":
		return false
	case "":
		return true
	}
	// These are methods of .Files.
	isMethod := strings.HasSuffix(c.head, ".AsConfig") || strings.HasSuffix(c.head, ".AsSecrets")
	return c.operands || c.piped || isMethod || !strings.Contains(`.$"(`, c.head[:1])
}

// writeMetered writes the action's pipeline, with the result of each command passed through the meter.
func (a action) writeMetered(out *strings.Builder) {
	stack, previous, checksum := []command{{}}, "", a.checksumAt()
	endOperand := func() {
		top := &stack[len(stack)-1]
		if top.wrapping {
			out.WriteString(")")
		}
		// Only the first operand of tpl is a template, and of include a name.
		if top.wrapping && (top.wrapper == "podcTemplate" || top.wrapper == "podcHashing") {
			top.wrapper = ""
		}
		top.wrapping = false
	}
	endCommand := func(function string) {
		endOperand()
		if function == "podcValue" && !stack[len(stack)-1].makesValue() {
			function = ""
		}
		stack[len(stack)-1] = command{piped: true}
		if function != "" && previous != "|" {
			out.WriteString(" | " + function + " ")
		}
	}
	for i, token := range a.tokens {
		top := &stack[len(stack)-1]
		if !isBlank(token) && token != "|" && token != ")" {
			top.note(token)
		}
		switch {
		case isBlank(token):
			endOperand()
			out.WriteString(token)
			continue
		case token == "|":
			endCommand("podcValue")
		case token == ")" && len(stack) > 1:
			endCommand("podcValue")
			stack = stack[:len(stack)-1]
		case top.wrapper != "" && !top.wrapping:
			out.WriteString("(" + top.wrapper + " ")
			top.wrapping = true
		case previous == "" && checksum > 0:
			top.wrapper = "podcHashing"
		case i == checksum:
			out.WriteString("podcHashed | ")
		case token == "tpl":
			top.wrapper = "podcTemplate"
		case strings.HasSuffix(token, hasAPI):
			top.wrapper = "podcAsks"
		case readsWhole(token):
			top.wrapper = "podcWhole"
			if previous == "|" {
				out.WriteString("podcWhole | ")
			}
		}
		if token == "(" {
			stack = append(stack, command{})
		}
		if strings.HasPrefix(token, ownPrefix) {
			// No function has that name, so the template does not parse, as under Helm.
			out.WriteString("_")
		}
		out.WriteString(token)
		previous = token
	}
	endCommand(a.final())
}

// readsWhole reports whether a function goes through all of its operands, however deep they are.
func readsWhole(function string) bool {
	switch function {
	case "print", "printf", "println", "cat", "quote", "squote", "join", "toString", "toStrings", "deepCopy", "mustDeepCopy",
		"toYaml", "mustToYaml", "toYamlPretty", "toToml", "mustToToml",
		"toJson", "mustToJson", "toPrettyJson", "mustToPrettyJson", "toRawJson", "mustToRawJson":
		return true
	}
	return false
}
