package git

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

// The modes of a tree entry.
const (
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeSymlink    = "120000"
	ModeSubmodule  = "160000"
	modeTree       = "040000"
)

// Blob is what a tree or the index holds at a path. The zero Blob is nothing.
type Blob struct {
	Mode string `json:"mode"`
	OID  string `json:"oid"`
}

// Regular reports whether b is a file, as opposed to a link, a submodule or nothing.
func (b Blob) Regular() bool { return strings.HasPrefix(b.Mode, "100") }

// Has reports whether b has exactly this content.
func (b Blob) Has(data []byte) bool { return HashOf(b.OID).Blob(data).OID == b.OID }

// Folder maps the paths below a folder to what they hold.
type Folder map[string]Blob

// Hash is a repository's object format, known by the bytes in an id.
type Hash int

// HashOf is the format of the repository that oid comes from.
func HashOf(oid string) Hash { return Hash(len(oid) / 2) }

// Blob is an ordinary file with this content.
func (h Hash) Blob(data []byte) Blob {
	sum := sha1.New()
	if h == sha256.Size {
		sum = sha256.New()
	}
	fmt.Fprintf(sum, "blob %d\x00", len(data))
	sum.Write(data)
	return Blob{ModeFile, hex.EncodeToString(sum.Sum(nil))}
}
