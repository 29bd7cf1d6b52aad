package stored

import (
	"crypto/sha256"
	"encoding/hex"

	"podc.dev/podc/internal/base/lazy"
)

// Label marks the Secrets and Leases of a cluster name. They lack the
// ownership label, so no tree can take them for its own.
const Label = "podc.dev/state"

var plainName = lazy.Regexp(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)

// Name returns what the names of a cluster name's Secrets and Leases start with.
func Name(cluster string) string {
	if plainName().MatchString(cluster) {
		return "podc-" + cluster
	}
	// A label value may have capitals and underscores, and a name may not.
	return "podc." + Checksum([]byte(cluster))[:16]
}

// Checksum gives the SHA-256 of content, in hex.
func Checksum(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
