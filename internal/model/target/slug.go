package target

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

const (
	slugWordBytes = 60
	slugHashBytes = 8
)

// Slug is the target's folder name: the words of its identity in lower case,
// then a hash that keeps apart identities with the same words.
func (t Target) Slug() string {
	words := strings.FieldsFunc(strings.ToLower(t.Identity), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	readable := strings.Join(words, "-")
	// The end of an identity says the most about it.
	for len(readable) > slugWordBytes {
		_, rest, found := strings.Cut(readable, "-")
		if !found {
			rest = readable[:slugWordBytes]
		}
		readable = rest
	}
	if readable == "" {
		readable = "target"
	}
	sum := sha256.Sum256([]byte(t.Identity))
	return readable + "-" + hex.EncodeToString(sum[:slugHashBytes])
}
