package docs_test

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	codeSpan    = regexp.MustCompile("``.*?``|`[^`]*`")
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("*.md")
	readmes, _ := filepath.Glob("../*.md")
	for _, page := range append(pages, readmes...) {
		for i, line := range unfenced(read(t, page)) {
			for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
				if problem := follow(t, page, match[1]); problem != "" {
					t.Errorf("%s:%d: %s: %s", page, i+1, match[1], problem)
				}
			}
		}
	}
}

func follow(t *testing.T, page, address string) (problem string) {
	target, err := url.Parse(address)
	switch {
	case err != nil:
		return err.Error()
	case target.IsAbs():
		return ""
	case target.Path != "":
		page = filepath.Join(filepath.Dir(page), target.Path)
	}
	if _, err := os.Stat(page); err != nil {
		return "there is no such file"
	}
	if target.Fragment != "" && !slices.Contains(anchors(read(t, page)), target.Fragment) {
		return "there is no such heading"
	}
	return ""
}

// anchors names a page's headings as GitHub does.
func anchors(page string) (all []string) {
	seen := map[string]int{}
	for _, line := range unfenced(page) {
		if !strings.HasPrefix(line, "#") {
			continue
		}
		name := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(strings.Trim(line, "# ")), ""), " ", "-")
		if seen[name]++; seen[name] > 1 {
			name += "-" + strconv.Itoa(seen[name]-1)
		}
		all = append(all, name)
	}
	return all
}

// unfenced returns a page's lines, with those of its fences left empty.
func unfenced(page string) []string {
	lines, fence := strings.Split(strings.ReplaceAll(page, "\r\n", "\n"), "\n"), ""
	for i, line := range lines {
		switch {
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = strings.TrimSuffix(line, strings.TrimLeft(line, "`"))
		case fence == "":
			continue
		case line == fence:
			fence = ""
		}
		lines[i] = ""
	}
	return lines
}
