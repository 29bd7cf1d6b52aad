package docs_test

import (
	"regexp"
	"slices"
	"strings"
)

// section is the fences under one heading that write a file or run commands.
type section struct {
	heading string
	fences  []fence
}

type fence struct {
	// line is the number of the opening line, and words are what follows its backticks.
	line  int
	words []string
	body  []string
}

type command struct {
	line      int
	text      string
	want, got []string
}

// sections returns the sections of a page that run something.
func sections(lines []string) []section {
	all := []section{{}}
	for i := 0; i < len(lines); i++ {
		line := lines[i]
		if strings.HasPrefix(line, "#") {
			all = append(all, section{heading: strings.Trim(line, "#` ")})
		}
		if !strings.HasPrefix(line, "```") {
			continue
		}
		info := strings.TrimLeft(line, "`")
		f := fence{line: i + 1, words: words(info)}
		for i++; i < len(lines) && lines[i] != strings.TrimSuffix(line, info); i++ {
			f.body = append(f.body, lines[i])
		}
		if _, writes := f.option("file"); writes || f.runs() {
			last := &all[len(all)-1]
			last.fences = append(last.fences, f)
		}
	}
	return slices.DeleteFunc(all, func(s section) bool { return !slices.ContainsFunc(s.fences, fence.runs) })
}

// asksFor reports whether a word opens one of the section's fences, or is a flag in one.
func (s section) asksFor(word string) bool {
	return slices.ContainsFunc(s.fences, func(f fence) bool {
		return f.runs() && (slices.Contains(f.words, word) ||
			slices.ContainsFunc(f.commands(), func(c command) bool { return slices.Contains(words(c.text), "--"+word) }))
	})
}

func (f fence) runs() bool { return slices.Contains(f.words, "run") }

func (f fence) option(name string) (string, bool) {
	for _, word := range f.words {
		if value, ok := strings.CutPrefix(word, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

func (f fence) commands() (commands []command) {
	for i, line := range f.body {
		if text, ok := strings.CutPrefix(line, "$ "); ok {
			commands = append(commands, command{line: f.line + 1 + i, text: text})
		} else if len(commands) > 0 {
			last := &commands[len(commands)-1]
			last.want = append(last.want, strings.TrimRight(line, " "))
		}
	}
	for i := range commands {
		commands[i].want = trimBlank(commands[i].want)
	}
	return commands
}

func trimBlank(lines []string) []string {
	for len(lines) > 0 && lines[len(lines)-1] == "" {
		lines = lines[:len(lines)-1]
	}
	return lines
}

var (
	word   = regexp.MustCompile(`(?:[^\s'"]|'[^']*'|"[^"]*")+`)
	quoted = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
)

// words splits a line as a shell does, with quotes and comments but no expansion.
func words(line string) (all []string) {
	for _, w := range word.FindAllString(line, -1) {
		if w[0] == '#' {
			break
		}
		all = append(all, quoted.ReplaceAllString(w, "$1$2"))
	}
	return all
}
