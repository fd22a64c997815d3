package answers

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"regexp"
)

// Key names what was asked: a digest of the target's identity, a dash, and a digest of the question.
// Beginning with the target lets one target's answers be listed without reading any.
type Key string

var (
	keyForm = regexp.MustCompile(`^[0-9a-f]{16}-[0-9a-f]{48}$`)
	idForm  = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// NewKey is the key of a question about the target. The parts are all that the question consists of.
func NewKey(target string, parts ...string) Key {
	hash := sha256.New()
	for _, part := range append([]string{target}, parts...) {
		fmt.Fprintf(hash, "%d %s", len(part), part)
	}
	return Key(TargetPrefix(target) + hex.EncodeToString(hash.Sum(nil)[:24]))
}

// TargetPrefix is what every key of the target begins with.
func TargetPrefix(target string) string {
	return fmt.Sprintf("%.8x-", sha256.Sum256([]byte(target)))
}

// Ref names one entry, on any machine.
type Ref struct {
	Key Key `json:"key"`
	// ID is the checksum of the entry's content.
	ID string `json:"id"`
}

// Valid reports whether r has the form of a name that the store gives.
func (r Ref) Valid() bool { return keyForm.MatchString(string(r.Key)) && idForm.MatchString(r.ID) }

// String is "KEY/ID".
func (r Ref) String() string { return string(r.Key) + "/" + r.ID }
