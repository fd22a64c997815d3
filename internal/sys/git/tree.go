package git

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// TreeEntry is a file, link or submodule in a commit.
type TreeEntry struct {
	Mode string
	OID  string
	// Path is relative to the tree that was listed.
	Path string
}

// IsFolder reports whether the entry is a tree, as only those of Reader.Entries can be.
func (e TreeEntry) IsFolder() bool { return e.Mode == modeTree }

// ListTree lists everything in a commit or tree, or only what is at or under the given paths.
func (r Repo) ListTree(ctx context.Context, tree string, paths ...string) ([]TreeEntry, error) {
	args := append([]string{"ls-tree", "-r", "-z", "--full-tree", "--end-of-options", tree}, paths...)
	out, err := r.run(ctx, nil, args...)
	if err != nil {
		return nil, err
	}
	lines := records(out)
	entries := make([]TreeEntry, len(lines))
	for i, line := range lines {
		meta, path, _ := strings.Cut(line, "\t")
		mode, meta, _ := strings.Cut(meta, " ")
		_, oid, _ := strings.Cut(meta, " ")
		entries[i] = TreeEntry{Mode: mode, OID: oid, Path: path}
	}
	return entries, nil
}

// parseTree lists a tree object, which is a sequence of "MODE NAME\x00" and a binary id.
func parseTree(hash Hash, data []byte) ([]TreeEntry, error) {
	var entries []TreeEntry
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		octal, name, _ := strings.Cut(string(head), " ")
		mode, err := strconv.ParseUint(octal, 8, 32)
		if err != nil || len(rest) < int(hash) {
			return nil, errors.New("the tree object is malformed")
		}
		entries = append(entries, TreeEntry{Mode: canonicalMode(mode), OID: hex.EncodeToString(rest[:hash]), Path: name})
		data = rest[hash:]
	}
	return entries, nil
}

// canonicalMode is what git makes of a mode; old versions wrote others, such as 100664.
func canonicalMode(mode uint64) string {
	switch mode & 0o170000 {
	case 0o040000:
		return modeTree
	case 0o120000:
		return ModeSymlink
	case 0o160000:
		return ModeSubmodule
	}
	if mode&0o100 != 0 {
		return ModeExecutable
	}
	return ModeFile
}

// Subfolders maps the folders directly in a tree to their ids. It is empty if
// name stands for no tree.
func (r *Reader) Subfolders(name string) (map[string]string, error) {
	entries, err := r.Entries(name)
	if err != nil {
		return nil, err
	}
	folders := make(map[string]string, len(entries))
	for _, entry := range entries {
		if entry.Mode == modeTree {
			folders[entry.Path] = entry.OID
		}
	}
	return folders, nil
}

// Folder lists all that is below a tree. It is empty if name stands for no tree.
func (r *Reader) Folder(name string) (Folder, error) {
	folder := Folder{}
	if err := r.collect(name, "", folder); err != nil {
		return nil, err
	}
	return folder, nil
}

func (r *Reader) collect(name, prefix string, folder Folder) error {
	entries, err := r.Entries(name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := prefix + entry.Path
		if entry.Mode != modeTree {
			folder[path] = Blob{entry.Mode, entry.OID}
		} else if err := r.collect(entry.OID, path+"/", folder); err != nil {
			return err
		}
	}
	return nil
}

// Entries lists what is directly in a tree. It is empty if name stands for no tree.
func (r *Reader) Entries(name string) ([]TreeEntry, error) {
	object, data, err := r.read(name)
	if object.Type != "tree" {
		return nil, err
	}
	entries, err := parseTree(HashOf(object.OID), data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	return entries, nil
}
