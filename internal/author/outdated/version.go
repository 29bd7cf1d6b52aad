package outdated

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"podc.dev/podc/internal/base/lazy"
)

// Level is the largest step to take. The zero value is Major.
type Level int

// Each level keeps as many of a version's first numbers as its value.
const (
	Major Level = iota
	Minor
	Patch
)

func levelNames() []string { return []string{"major", "minor", "patch"} }

func (l Level) String() string { return levelNames()[l] }

// Type names a level in a command's help.
func (l Level) Type() string { return "LEVEL" }

// Set reads a level's name.
func (l *Level) Set(name string) error {
	i := slices.Index(levelNames(), name)
	if i < 0 {
		return errors.New("use patch, minor or major")
	}
	*l = Level(i)
	return nil
}

// release is a version to move to.
type release struct {
	// name is how it is shown, and core is the part of it that differs between versions.
	name, core string
	// digest is set for an image whose tag has one beside it.
	digest string
}

// tag is an image's or a git tag that holds a version, such as v1.2.3-rc.1-alpine.
type tag struct {
	// The three parts are v, 1.2.3-rc.1 and -alpine.
	prefix, core, suffix string
	// release is the core without its prerelease.
	release, prerelease string
}

var (
	// A release is numbers with dots, a packager's build number after them, or a date and time.
	tagForm = lazy.Regexp(`^((?:.*/)?\D*)((\d{4}-\d\d-\d\d(?:T\d\d-\d\d-\d\d)?|\d+(?:\.\d+)*(?:-(?:r|ls)\d+)?)` +
		`(?:[-.]?((?i:alpha|beta|rc|preview|pre|dev|snapshot|nightly|canary)(?:[.-]?\d+)*|[ab]\d+)\b)?)(.*)$`)
	commitTag = lazy.Regexp(`^(?:(?:sha|git|main|master)-[0-9a-f]{7,}|[0-9a-f]{40,})$`)
	number    = lazy.Regexp(`\d+`)
	word      = lazy.Regexp(`\d+|[a-z]+`)
)

func parseTag(text string) (tag, bool) {
	parts := tagForm().FindStringSubmatch(text)
	if parts == nil || commitTag().MatchString(text) {
		return tag{}, false
	}
	return tag{prefix: parts[1], core: parts[2], release: parts[3], prerelease: strings.ToLower(parts[4]), suffix: parts[5]}, true
}

func (t tag) String() string { return t.prefix + t.core + t.suffix }

func (t tag) numbers() []string { return number().FindAllString(t.release, -1) }

func (t tag) shape() [3]string {
	return [3]string{t.prefix, number().ReplaceAllString(t.release, "0"), t.suffix}
}

func (t tag) compare(other tag) int {
	// A release comes after its prereleases, whose names happen to be in the order of the alphabet.
	words := func(t tag) []string { return word().FindAllString(cmp.Or(t.prerelease, "z"), -1) }
	return cmp.Or(slices.CompareFunc(t.numbers(), other.numbers(), compareWords), slices.CompareFunc(words(t), words(other), compareWords))
}

// compareWords compares numbers of any size by value, and anything else as text.
func compareWords(a, b string) int {
	if number().MatchString(a) && number().MatchString(b) {
		a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	}
	return cmp.Compare(a, b)
}

// follows reports whether a tag is a step on from another, within a level.
func (t tag) follows(current tag, level Level) bool {
	if t.shape() != current.shape() || t.prerelease != "" && current.prerelease == "" || t.compare(current) <= 0 {
		return false
	}
	from, to := current.numbers(), t.numbers()
	kept := min(int(level), len(from))
	// Many images have tags such as 20240329 beside those such as 3.
	return len(to[0]) <= len(from[0])+1 && slices.Equal(from[:kept], to[:kept])
}

// newerTags picks the tags that follow one, the newest first.
func newerTags(current tag, offered []string, level Level) (releases []release) {
	var tags []tag
	for _, text := range offered {
		if t, ok := parseTag(text); ok && t.follows(current, level) {
			tags = append(tags, t)
		}
	}
	slices.SortFunc(tags, func(a, b tag) int { return cmp.Or(b.compare(a), cmp.Compare(a.core, b.core)) })
	for _, t := range tags {
		releases = append(releases, release{name: t.String(), core: t.core})
	}
	return releases
}

// newerCharts is newerTags for the versions of a chart, which are semantic.
func newerCharts(current *semver.Version, offered []string, level Level) (versions []*semver.Version) {
	numbers := func(v *semver.Version) []uint64 { return []uint64{v.Major(), v.Minor()}[:level] }
	for _, text := range offered {
		v, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v"))
		if err != nil || !v.GreaterThan(current) || v.Prerelease() != "" && current.Prerelease() == "" {
			continue
		}
		if slices.Equal(numbers(v), numbers(current)) {
			versions = append(versions, semver.MustParse(text))
		}
	}
	slices.SortStableFunc(versions, func(a, b *semver.Version) int { return b.Compare(a) })
	return versions
}
