package git

import (
	"cmp"
	"net/url"
	"strings"

	"podc.dev/podc/internal/base/lazy"
)

var commitHash = lazy.Regexp(`^[0-9a-f]{7,64}$`)

// IsHash reports whether a ref may be a commit's hash, whole or shortened.
func IsHash(ref string) bool { return commitHash().MatchString(ref) }

var scpForm = lazy.Regexp(`^(?:[^@/:]+@)?([^@/:]{2,}):(.*)`)

// parse reads a URL, or git's short form of an SSH address. A local path has no host.
func parse(address string) *url.URL {
	match := scpForm().FindStringSubmatch(address)
	if match != nil && !strings.Contains(address, "://") {
		return &url.URL{Scheme: "ssh", Host: match[1], Path: match[2]}
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme == "file" {
		return &url.URL{Path: address}
	}
	return parsed
}

// Host returns an address's host and port, or nothing for a local path.
func Host(address string) string { return strings.ToLower(parse(address).Host) }

// SameOrigin reports whether two URLs have the same scheme, host and port, so that one's login may go to the other.
func SameOrigin(a, b string) bool {
	origin := func(address string) [3]string {
		u := parse(address)
		defaultPort := map[string]string{"http": "80", "https": "443"}[u.Scheme]
		return [3]string{u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), defaultPort)}
	}
	return Host(a) != "" && origin(a) == origin(b)
}

// HoldsCredential reports whether an address has a password or a token in it. An SSH user is neither.
func HoldsCredential(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		// A password with a / or a % in it breaks a URL. The user@host:path form is no URL, and has no password.
		return strings.Contains(address, "://") && strings.Contains(address, "@")
	}
	_, password := parsed.User.Password()
	return password || parsed.User != nil && parsed.Scheme != "ssh"
}
