package outline

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"podc.dev/podc/internal/model/ir"
)

// A token's kind is its own character, for brackets and operators, or one of these.
const (
	word byte = iota + 1
	literal
	number
	newline
	// A string with interpolations is a bracket around them, with a comma after each.
	openTemplate
	closeTemplate
	// operator is one of two characters, such as ==.
	operator
	eof
)

type token struct {
	Span
	kind byte
	// inString is set in an interpolation.
	inString bool
	// indent is that of the token's line. For a newline it is that of the next token's.
	indent int32
}

type lexer struct {
	text      string
	hcl       bool
	at, depth int
	indent    int32
	tokens    []token
}

func lex(text string, start int, hcl bool) []token {
	l := &lexer{text: text, hcl: hcl, at: start, tokens: make([]token, 0, (len(text)-start)/3)}
	if start == 0 && l.has("\uFEFF") {
		l.at = len("\uFEFF")
	}
	l.code(0, true)
	l.emit(eof, l.at)
	return l.tokens
}

func (l *lexer) has(prefix string) bool { return strings.HasPrefix(l.text[l.at:], prefix) }

func (l *lexer) emit(kind byte, start int) {
	l.tokens = append(l.tokens, token{Span{start, l.at}, kind, l.depth > 0, l.indent})
}

func (l *lexer) skip(while func(rune) bool) {
	for l.at < len(l.text) {
		r, size := utf8.DecodeRuneInString(l.text[l.at:])
		if !while(r) {
			return
		}
		l.at += size
	}
}

func (l *lexer) skipBlanks() {
	for l.at < len(l.text) && (l.text[l.at] == ' ' || l.text[l.at] == '\t' || l.text[l.at] == '\r') {
		l.at++
	}
}

// skipWord is skip for inWord, and quick for the letters and the ends that most words have.
func (l *lexer) skipWord() {
	for ; l.at < len(l.text); l.at++ {
		switch c := l.text[l.at]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9':
		case c == ' ' || c == ':' || c == '.' || c == '\n':
			return
		default:
			l.skip(l.inWord)
			return
		}
	}
}

// skipText passes over what can neither end a string nor start anything inside it.
func (l *lexer) skipText() {
	for ; l.at < len(l.text); l.at++ {
		switch l.text[l.at] {
		case '"', '\'', '\\', '$', '%', '\r', '\n':
			return
		}
	}
}

func inLine(r rune) bool { return r != '\n' }

func (l *lexer) inWord(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || l.hcl && r == '-' || !l.hcl && (r == '#' || r == '$')
}

// code reads up to the end of the text, or past the closer of an interpolation.
// One that is not multiline also stops at the end of its line.
func (l *lexer) code(closer byte, multiline bool) {
	for open := 0; ; {
		if l.skipBlanks(); l.at == len(l.text) {
			return
		}
		start, c := l.at, l.text[l.at]
		r, size := utf8.DecodeRuneInString(l.text[start:])
		switch {
		case c == '\n' && !multiline && open == 0:
			return
		case c == '\n':
			l.newline()
		case 'a' <= c && c <= 'z':
			l.skipWord()
			l.emit(word, start)
		case c == '.' || c == ',' || (c == ':' || c == '=') && strings.HasPrefix(l.text[start+1:], " "):
			l.at++
			l.emit(c, start)
		case c == '/' && l.has("//") || l.hcl && c == '#':
			l.skip(inLine)
		case l.hcl && l.has("/*"):
			_, rest, _ := strings.Cut(l.text[start+2:], "*/")
			l.at = len(l.text) - len(rest)
		case l.string():
		case '0' <= c && c <= '9':
			l.skip(func(r rune) bool { return r != '-' && l.inWord(r) })
			l.emit(number, start)
		case c != '-' && l.inWord(r):
			l.skip(l.inWord)
			l.emit(word, start)
		case c == closer && closer != 0 && open == 0:
			l.at++
			return
		case l.has("==") || l.has("=~") || l.has("!=") || l.has("!~") || l.has("<=") || l.has(">=") || l.has("=>") || l.has("::"):
			l.at += 2
			l.emit(operator, start)
		default:
			if strings.IndexByte("{[(", c) >= 0 {
				open++
			} else if strings.IndexByte("}])", c) >= 0 {
				open = max(open-1, 0)
			}
			l.at += size
			if c > ' ' && c < utf8.RuneSelf {
				l.emit(c, start)
			}
		}
	}
}

// newline makes one token of a run of line ends, blank lines and comments.
func (l *lexer) newline() {
	start := l.at
	l.at++
	l.skipBlanks()
	l.indent = int32(l.at - start - 1)
	last := len(l.tokens) - 1
	if last >= 0 && l.tokens[last].kind == newline {
		l.tokens[last].indent = l.indent
		return
	}
	l.tokens = append(l.tokens, token{Span{start, start}, newline, l.depth > 0, l.indent})
}

// quoting is how one string is written.
type quoting struct {
	// escape is empty in a heredoc, and closer is then the word on its last line.
	closer, escape string
	multiline      bool
}

// opening reads the start of a string, if one is next.
func (l *lexer) opening() (q quoting, ok bool) {
	rest := l.text[l.at:]
	if l.hcl && l.has("<<") {
		l.at += 2
		if l.has("-") {
			l.at++
		}
		start := l.at
		l.skip(l.inWord)
		return quoting{closer: l.text[start:l.at], multiline: true}, true
	}
	if rest[0] == '"' && (l.hcl || !l.has(`"""`)) {
		l.at++
		return quoting{closer: `"`, escape: `\`}, true
	}
	hashes := rest[:len(rest)-len(strings.TrimLeft(rest, "#"))]
	for _, quote := range []string{`"""`, `'''`, `"`, `'`} {
		if strings.HasPrefix(rest[len(hashes):], quote) && (!l.hcl || quote == `"`) {
			l.at += len(hashes) + len(quote)
			return quoting{quote + hashes, `\` + hashes, len(quote) == 3}, true
		}
	}
	return q, false
}

// string reads a string, if one is next. One that is not closed ends with its line.
func (l *lexer) string() bool {
	start := l.at
	if strings.IndexByte(`"'#<`, l.text[start]) < 0 {
		return false
	}
	q, ok := l.opening()
	if !ok {
		return false
	}
	first := len(l.tokens)
	l.emit(literal, start)
	opener, closer := "${", byte('}')
	if !l.hcl {
		opener, closer = q.escape+"(", ')'
	}
	for l.at < len(l.text) && !l.closes(q) {
		c := l.text[l.at]
		switch {
		case c != '\\' && c != '$' && c != '%':
			l.at++
			l.skipText()
		case l.hcl && (l.has("$${") || l.has("%%{")):
			l.at += 3
		case (l.has(opener) || l.hcl && l.has("%{")) && l.depth < ir.MaxNesting:
			l.tokens[first].kind = openTemplate
			l.at += len(opener)
			l.depth++
			l.code(closer, q.multiline)
			l.depth--
			l.emit(',', l.at)
		case q.escape != "" && l.has(q.escape) && !l.has(q.escape+"\n"):
			l.at = min(l.at+len(q.escape)+1, len(l.text))
		default:
			l.at++
		}
	}
	if l.tokens[first].kind == openTemplate {
		l.emit(closeTemplate, l.at)
	} else {
		l.tokens[first].End = l.at
	}
	return true
}

// closes reports whether a string ends here, and reads its closer.
func (l *lexer) closes(q quoting) bool {
	switch {
	case q.escape != "" && l.has(q.closer):
		l.at += len(q.closer)
		return true
	case !q.multiline:
		return l.has("\n") || l.has("\r\n")
	case q.escape == "" && l.has("\n"):
		line, _, _ := strings.Cut(l.text[l.at+1:], "\n")
		if strings.TrimSpace(line) == q.closer {
			l.at += 1 + len(strings.TrimRight(line, "\r"))
			return true
		}
	}
	return false
}

// unquote gives the value of a string on one line, which may lack its closing quote.
func unquote(text string) string {
	if value, err := strconv.Unquote(text); err == nil {
		return value
	}
	return strings.Trim(text, `#"'`)
}
