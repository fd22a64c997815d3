package git

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"iter"
	"slices"
	"strings"
)

// modeTree is a folder's mode as tree objects spell it.
const modeTree = "40000"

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
func (h Hash) Blob(data []byte) Blob { return Blob{ModeFile, h.objectID("blob", data)} }

func (h Hash) objectID(kind string, data []byte) string {
	sum := h.start()
	fmt.Fprintf(sum, "%s %d\x00", kind, len(data))
	sum.Write(data)
	return hex.EncodeToString(sum.Sum(nil))
}

func (h Hash) start() hash.Hash {
	if h == sha256.Size {
		return sha256.New()
	}
	return sha1.New()
}

// rawTree is a tree object. It is searched and edited as bytes, since parsing
// ten thousand entries to change one would cost more than the rest of a commit.
type rawTree struct {
	hash Hash
	data []byte
}

type rawEntry struct {
	mode, name, id []byte
	start, end     int
}

func (e rawEntry) isTree() bool { return string(bytes.TrimLeft(e.mode, "0")) == modeTree }

func (t rawTree) entries() iter.Seq[rawEntry] {
	return func(yield func(rawEntry) bool) {
		for start := 0; start < len(t.data); {
			rest := t.data[start:]
			space, null := bytes.IndexByte(rest, ' '), bytes.IndexByte(rest, 0)
			size := null + 1 + int(t.hash)
			if space < 0 || null < space || size > len(rest) ||
				!yield(rawEntry{rest[:space], rest[space+1 : null], rest[null+1 : size], start, start + size}) {
				return
			}
			start += size
		}
	}
}

func (t rawTree) find(name string) (rawEntry, bool) {
	for entry := range t.entries() {
		if string(entry.name) == name {
			return entry, true
		}
	}
	return rawEntry{}, false
}

// with returns the tree with one subfolder added or replaced.
func (t rawTree) with(name, oid string) rawTree {
	// Git sorts a folder as if its name ended in a slash.
	key := []byte(name + "/")
	start, end := len(t.data), len(t.data)
	var other []byte
	for entry := range t.entries() {
		if other = append(other[:0], entry.name...); entry.isTree() {
			other = append(other, '/')
		}
		if order := bytes.Compare(other, key); order >= 0 {
			if start, end = entry.start, entry.start; order == 0 {
				end = entry.end
			}
			break
		}
	}
	return rawTree{t.hash, slices.Concat(t.data[:start], appendEntry(nil, name, Blob{modeTree, oid}), t.data[end:])}
}

func appendEntry(tree []byte, name string, blob Blob) []byte {
	tree, _ = hex.AppendDecode(append(tree, blob.Mode+" "+name+"\x00"...), []byte(blob.OID))
	return tree
}

// Subfolders maps the folders directly in a tree to their ids. It is empty if
// name stands for no tree.
func (r *Reader) Subfolders(name string) (map[string]string, error) {
	tree, err := r.tree(name)
	folders := map[string]string{}
	for entry := range tree.entries() {
		if entry.isTree() {
			folders[string(entry.name)] = hex.EncodeToString(entry.id)
		}
	}
	return folders, err
}

// Folder lists all that is below a tree. It is empty if name stands for no tree.
func (r *Reader) Folder(name string) (Folder, error) {
	folder := Folder{}
	return folder, r.collect(name, "", folder)
}

func (r *Reader) collect(name, prefix string, folder Folder) error {
	tree, err := r.tree(name)
	if err != nil {
		return err
	}
	for entry := range tree.entries() {
		path, id := prefix+string(entry.name), hex.EncodeToString(entry.id)
		if !entry.isTree() {
			folder[path] = Blob{string(entry.mode), id}
		} else if err := r.collect(id, path+"/", folder); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) tree(name string) (rawTree, error) {
	object, data, err := r.read(name)
	if object.Type != "tree" {
		return rawTree{}, err
	}
	return rawTree{HashOf(object.OID), data}, nil
}
