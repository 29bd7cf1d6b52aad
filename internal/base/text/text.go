// Package text turns the bytes of a user's file into UTF-8, in one way for every file.
package text

import (
	"bytes"
	"errors"
	"unicode/utf16"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"podc.dev/podc/internal/base/lazy"
)

// ErrNotText says that bytes are neither UTF-8, nor UTF-16 with a byte order mark.
var ErrNotText = errors.New("it is not text: save it as UTF-8")

// ErrLFSPointer says that a file holds what Git LFS commits in place of its contents.
var ErrLFSPointer = errors.New("it is a Git LFS pointer, not the contents: commit the file without LFS")

// Decode returns a file's text without its byte order mark. With an error it
// returns the text before the first bad byte, which gives the error its place.
func Decode(content []byte) ([]byte, error) {
	decoded, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), content)
	// NUL is valid UTF-8, but comes only from a binary file, UTF-32, or UTF-16 with no mark.
	before, _, binary := bytes.Cut(decoded[:intact(decoded, content)], []byte{0})
	switch {
	case err != nil || binary || len(before) < len(decoded):
		return before, ErrNotText
	case IsLFSPointer(decoded):
		return nil, ErrLFSPointer
	}
	return decoded, nil
}

// intact returns how much of decoded is true to content. The UTF-16 decoder
// has no errors: it writes U+FFFD for half a character.
func intact(decoded, content []byte) int {
	replacement, found := map[string]string{"\xff\xfe": "\xfd\xff", "\xfe\xff": "\xff\xfd"}[string(content[:min(2, len(content))])]
	if !found {
		return len(decoded)
	}
	rest := content[2:]
	for i, r := range string(decoded) {
		if r == '\uFFFD' && !bytes.HasPrefix(rest, []byte(replacement)) {
			return i
		}
		rest = rest[2*utf16.RuneLen(r):]
	}
	return len(decoded)
}

var lfsPointer = lazy.Regexp(`^version https://git-lfs\.github\.com/spec/v1\r?\n(ext-.*\n)*oid sha256:[0-9a-f]{64}\r?\nsize \d+\s*$`)

// IsLFSPointer reports whether a file, which need not be text, is a Git LFS pointer.
func IsLFSPointer(content []byte) bool { return len(content) < 1024 && lfsPointer().Match(content) }

// UnixLines ends every line in LF, whether it ended in CRLF or in CR alone.
func UnixLines(text []byte) []byte {
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}
