package git

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// unattended prefixes a command that writes to the user's repository: no hook
// runs, and what git writes is synced whatever the user's settings say.
func unattended(args ...string) []string {
	return append([]string{
		"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false",
		"-c", "core.fsync=pack,pack-metadata,reference", "-c", "core.fsyncMethod=fsync",
	}, args...)
}

// OwnDir makes and returns drover's folder in a repository's common folder.
func OwnDir(commonDir string) (string, error) {
	dir := filepath.Join(commonDir, "drover")
	return dir, os.MkdirAll(dir, 0o777)
}

// Authorship are a commit's author and committer, each as "Name <email>".
type Authorship struct{ Author, Committer string }

// Authorship asks who git would commit as.
func (r Repo) Authorship(ctx context.Context) (Authorship, error) {
	var who [2]string
	for i, variable := range []string{"GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"} {
		ident, err := r.line(ctx, "var", variable)
		if err != nil {
			return Authorship{}, err
		}
		who[i] = ident[:strings.LastIndexByte(ident, '>')+1]
	}
	return Authorship{who[0], who[1]}, nil
}

// NotFolderError means that a file, link or submodule is where a folder is needed.
type NotFolderError struct{ Path string }

func (e *NotFolderError) Error() string { return e.Path + " is not a plain folder" }

// Series builds a run of commits, each of which replaces one folder. It
// starts no process until Store, and moves no ref. No commit's folder may be
// in another's.
type Series struct {
	// Tip is the last commit, at first the one that the series starts from.
	Tip string

	repo      Repo
	commonDir string
	reader    *Reader
	pack      *pack
	root      *openTree
}

// openTree is a folder on the way to a replaced one, in its latest version.
type openTree struct {
	rawTree
	oid      string
	changed  bool
	children map[string]*openTree
}

// NewSeries starts a series on top of the commit tip. The caller holds the
// repository's lock and closes the series.
func (r Repo) NewSeries(reader *Reader, commonDir, tip string) (*Series, error) {
	root, err := reader.Content(tip + "^{tree}")
	if err != nil {
		return nil, err
	}
	dir, err := OwnDir(commonDir)
	if err != nil {
		return nil, err
	}
	objects, err := newPack(HashOf(tip), dir)
	if err != nil {
		return nil, err
	}
	top := &openTree{rawTree: rawTree{HashOf(tip), root}, children: map[string]*openTree{}}
	return &Series{Tip: tip, repo: r, commonDir: commonDir, reader: reader, pack: objects, root: top}, nil
}

// Close frees what the series holds.
func (s *Series) Close() { _ = s.pack.file.Close() }

// Folder lists what is committed under path, or returns a *NotFolderError.
func (s *Series) Folder(path string) (Folder, error) {
	parts := strings.Split(path, "/")
	parents, err := s.parents(parts)
	if err != nil {
		return nil, err
	}
	oid, err := parents[len(parents)-1].subtree(parts)
	if err != nil || oid == "" {
		return Folder{}, err
	}
	return s.reader.Folder(oid)
}

// Commit adds a commit in which path, which Folder has accepted, holds exactly files.
func (s *Series) Commit(path string, files map[string]string, who Authorship, message string) error {
	parts := strings.Split(path, "/")
	parents, err := s.parents(parts)
	if err != nil {
		return err
	}
	oid := s.addFolder(files)
	for i, parent := range slices.Backward(parents) {
		s.advance(parent, parent.with(parts[i], oid))
		oid = parent.oid
	}
	now := time.Now()
	when := fmt.Sprintf("%d %s", now.Unix(), now.Format("-0700"))
	commit := fmt.Appendf(nil, "tree %s\nparent %s\nauthor %s %s\ncommitter %s %s\n\n%s",
		oid, s.Tip, who.Author, when, who.Committer, when, message)
	s.Tip = s.pack.hash.objectID("commit", commit)
	s.pack.add(s.Tip, packCommit, "", commit)
	return nil
}

// Store puts all the commits in the repository, as one synced pack, which
// gc spares until ReleasePacks.
func (s *Series) Store(ctx context.Context) error {
	s.addLatest(s.root)
	return s.pack.store(ctx, s.repo, s.commonDir)
}

// parents opens the root and each folder above the last of parts.
func (s *Series) parents(parts []string) ([]*openTree, error) {
	parents := []*openTree{s.root}
	for i, name := range parts[:len(parts)-1] {
		parent := parents[i]
		if parent.children[name] == nil {
			child := &openTree{rawTree: rawTree{hash: parent.hash}, children: map[string]*openTree{}}
			oid, err := parent.subtree(parts[:i+1])
			if oid != "" {
				child.data, err = s.reader.Content(oid)
			}
			if err != nil {
				return nil, err
			}
			parent.children[name] = child
		}
		parents = append(parents, parent.children[name])
	}
	return parents, nil
}

// subtree is the id of the folder in t that parts end with, or "".
func (t *openTree) subtree(parts []string) (string, error) {
	entry, found := t.find(parts[len(parts)-1])
	if found && !entry.isTree() {
		return "", &NotFolderError{strings.Join(parts, "/")}
	}
	return fmt.Sprintf("%x", entry.id), nil
}

// advance stores t's outgoing version as a delta of the next, so that only
// the latest, which is read most, is stored whole.
func (s *Series) advance(t *openTree, next rawTree) {
	oid := next.hash.objectID("tree", next.data)
	switch {
	case !t.changed || oid == t.oid:
	case s.pack.has[oid]: // a delta of it could close a cycle
		s.pack.add(t.oid, packTree, "", t.data)
	default:
		s.pack.add(t.oid, packDelta, oid, delta(next.data, t.data))
	}
	t.rawTree, t.oid, t.changed = next, oid, true
}

func (s *Series) addLatest(t *openTree) {
	if t.changed {
		s.pack.add(t.oid, packTree, "", t.data)
	}
	for _, child := range t.children {
		s.addLatest(child)
	}
}

func (s *Series) addFolder(files map[string]string) (oid string) {
	// Sorting whole paths gives the order of a tree, and keeps each folder's files together.
	names := slices.Sorted(maps.Keys(files))
	var tree []byte
	for len(names) > 0 {
		var blob Blob
		name, _, nested := strings.Cut(names[0], "/")
		if nested {
			inner := map[string]string{}
			for ; len(names) > 0 && strings.HasPrefix(names[0], name+"/"); names = names[1:] {
				inner[names[0][len(name)+1:]] = files[names[0]]
			}
			blob = Blob{modeTree, s.addFolder(inner)}
		} else {
			data := []byte(files[name])
			blob, names = s.pack.hash.Blob(data), names[1:]
			s.pack.add(blob.OID, packBlob, "", data)
		}
		tree = appendEntry(tree, name, blob)
	}
	oid = s.pack.hash.objectID("tree", tree)
	s.pack.add(oid, packTree, "", tree)
	return oid
}
