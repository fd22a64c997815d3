package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// ErrMoved means that someone changed what a decision rested on. Look again.
var ErrMoved = errors.New("the repository keeps changing: let other git commands finish")

// IndexEntry is what is staged at a path.
type IndexEntry struct {
	Blob
	Path       string
	Conflicted bool
	// Hidden entries are outside a sparse checkout and need no working file.
	Hidden bool
}

// Index is the part of a checkout's index below some folders, at one moment.
type Index struct {
	entries []IndexEntry // sorted by path
}

// Under maps the paths below folder, relative to it, to their entries.
func (x Index) Under(folder string) map[string]IndexEntry {
	prefix := folder + "/"
	under := map[string]IndexEntry{}
	byPath := func(e IndexEntry, p string) int { return strings.Compare(e.Path, p) }
	i, _ := slices.BinarySearchFunc(x.entries, prefix, byPath)
	for ; i < len(x.entries) && strings.HasPrefix(x.entries[i].Path, prefix); i++ {
		under[x.entries[i].Path[len(prefix):]] = x.entries[i]
	}
	return under
}

func (c Checkout) indexFile() string { return filepath.Join(c.GitDir, "index") }

func sameVersion(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
}

// ReadIndex reads the entries below folders.
func (c Checkout) ReadIndex(ctx context.Context, folders ...string) (Index, error) {
	// Git matches each entry against each path, so many cost more than listing their parents.
	if len(folders) > 32 {
		parents := map[string]bool{}
		for _, folder := range folders {
			parents[path.Dir(folder)] = true
		}
		folders = slices.Collect(maps.Keys(parents))
	}
	out, err := c.run(ctx, nil, unattended(append([]string{"ls-files", "--stage", "-t", "-z", "--"}, folders...)...)...)
	if err != nil {
		return Index{}, err
	}
	lines := records(out)
	x := Index{entries: make([]IndexEntry, len(lines))}
	for i, line := range lines { // "H 100644 ID 0\tPATH"
		meta, name, _ := strings.Cut(line, "\t")
		mode, rest, _ := strings.Cut(meta[2:], " ")
		oid, stage, _ := strings.Cut(rest, " ")
		x.entries[i] = IndexEntry{Blob{mode, oid}, name, stage != "0", meta[0] == 'S'}
	}
	return x, nil
}

// IndexEdit changes the entry at Path. Unless To is nothing, it is in the object store.
type IndexEdit struct {
	Path     string
	From, To Blob
	Hidden   bool
	// Written describes the working file when it was To, byte for byte. If it
	// is nil, the working file is not looked at.
	Written fs.FileInfo
}

// EditIndex applies edits durably, all or none, and returns ErrMoved if the
// written files have changed. The caller has the index locked, so git works on a draft.
func (c Checkout) EditIndex(ctx context.Context, edits []IndexEdit) error {
	draft := c.draftFile()
	defer c.discardDraft()
	if err := c.draftIndex(ctx, draft, edits); err != nil {
		return err
	}
	crash.Point("before replace index")
	if err := os.Rename(draft, c.indexFile()); err != nil {
		return fmt.Errorf("replace the index: %w", err)
	}
	crash.Point("after replace index")
	return durable.Sync(c.GitDir)
}

func (c Checkout) draftFile() string { return filepath.Join(c.GitDir, "drover-index") }

func (c Checkout) discardDraft() {
	_ = os.Remove(c.draftFile())
	_ = os.Remove(c.draftFile() + ".lock")
}

func (c Checkout) draftIndex(ctx context.Context, draft string, edits []IndexEdit) error {
	c.discardDraft()
	// Git replaces an index and never writes into one, so a link is a copy.
	if err := os.Link(c.indexFile(), draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("copy the index: %w", err)
	}
	verbatim, err := c.verbatim()
	if err != nil {
		return err
	}
	verbatim.Env = append(verbatim.Env, "GIT_INDEX_FILE="+draft)

	var entries, written, hidden strings.Builder
	for _, edit := range edits {
		switch {
		case edit.To != (Blob{}) && edit.Written == nil:
			fmt.Fprintf(&entries, "%s %s\t%s\x00", edit.To.Mode, edit.To.OID, edit.Path)
			if edit.Hidden {
				hidden.WriteString(edit.Path + "\x00")
			}
		case edit.From != (Blob{}): // also before a new file, which must inherit no mode or flag
			fmt.Fprintf(&entries, "0 %s\t%s\x00", edit.From.OID, edit.Path)
		}
		if edit.Written != nil {
			written.WriteString(edit.Path + "\x00")
		}
	}
	for _, step := range []struct{ input, options string }{
		{entries.String(), "-z --index-info"},
		// Adding from the working copy records each file's size and time, so git need not read it again.
		{written.String(), "--add --info-only -z --stdin"},
		{hidden.String(), "--skip-worktree -z --stdin"},
	} {
		if step.input == "" {
			continue
		}
		args := append([]string{"-c", "index.sparse=false", "update-index"}, strings.Fields(step.options)...)
		if _, err := verbatim.run(ctx, strings.NewReader(step.input), unattended(args...)...); err != nil {
			return cmp.Or(c.checkWritten(edits), err)
		}
	}
	if err := c.checkWritten(edits); err != nil {
		return err
	}
	return durable.Sync(draft)
}

// checkWritten makes sure that git did not take someone else's bytes for ours.
func (c Checkout) checkWritten(edits []IndexEdit) error {
	for _, edit := range edits {
		if edit.Written != nil {
			if now, _ := os.Lstat(filepath.Join(c.Dir, edit.Path)); !sameVersion(now, edit.Written) {
				return ErrMoved
			}
		}
	}
	return nil
}

// verbatim runs git so that it takes working files as they are. Only
// info/attributes outranks a .gitattributes file, and the user's is not ours
// to edit, so git is given a common folder that has another.
func (c Checkout) verbatim() (Repo, error) {
	own, err := OwnDir(c.CommonDir)
	if err != nil {
		return Repo{}, err
	}
	dir := filepath.Join(own, "verbatim")
	if readTrimmed(dir, "info", "attributes") != verbatimAttributes {
		if err := makeVerbatimDir(dir); err != nil {
			return Repo{}, err
		}
	}
	repo := c.Repo
	repo.Env = slices.Concat(repo.Env, []string{
		"GIT_DIR=" + c.GitDir, "GIT_WORK_TREE=" + c.Dir, "GIT_COMMON_DIR=" + dir,
		"GIT_OBJECT_DIRECTORY=" + filepath.Join(c.CommonDir, "objects"),
	})
	return repo, nil
}

const verbatimAttributes = "* -text -crlf -eol -filter -ident -working-tree-encoding"

// makeVerbatimDir writes the attributes last, since they show that the folder is whole.
func makeVerbatimDir(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return fmt.Errorf("prepare to edit the index: %w", err)
	}
	for _, name := range []string{".", "refs", "info"} {
		if err := mkdirShared(filepath.Join(dir, name)); err != nil {
			return fmt.Errorf("prepare to edit the index: %w", err)
		}
	}
	if err := os.Symlink("../../config", filepath.Join(dir, "config")); err != nil {
		return fmt.Errorf("prepare to edit the index: %w", err)
	}
	attributes := filepath.Join(dir, "info", "attributes")
	if err := os.WriteFile(attributes, []byte(verbatimAttributes+"\n"), 0o666); err != nil {
		return fmt.Errorf("prepare to edit the index: %w", err)
	}
	Share(attributes)
	return nil
}
