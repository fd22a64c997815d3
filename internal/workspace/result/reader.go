package result

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace"
)

// readAheadAfter is the number of lookups that shows a caller to be going
// through a list, for which one stream beats a question per result.
const readAheadAfter = 200

// Reader is the committed results under one folder of one branch, as they were
// when it was opened. It is safe for concurrent use.
type Reader struct {
	ctx            context.Context
	ws             workspace.Workspace
	branch, folder string
	// commit is the one whose results these are, or empty if there is none.
	commit string
	reader *git.Reader
	trees  map[string]string // slug to tree id

	lookups     atomic.Int64
	provenances func() (map[string][]byte, error)
	checkout    func() (*shelfCheckout, error)
}

// shelfCheckout is where the shelf's branch is checked out.
type shelfCheckout struct {
	git.Checkout
	index git.Index
}

// OpenReader opens the results under folder. branch may be "HEAD"; one that
// does not exist holds no results. The shelf works until Close or the end of ctx.
func OpenReader(ctx context.Context, ws workspace.Workspace, branch, folder string) (*Reader, error) {
	shelf, err := OpenReaderAt(ctx, ws, revisionOf(branch), folder)
	if err != nil {
		return nil, err
	}
	shelf.branch = branch
	return shelf, nil
}

// OpenReaderAt opens the results that any revision has under folder.
func OpenReaderAt(ctx context.Context, ws workspace.Workspace, revision, folder string) (*Reader, error) {
	reader, err := ws.Git().OpenReader(ctx)
	if err != nil {
		return nil, err
	}
	s := &Reader{ctx: ctx, ws: ws, folder: path.Clean(folder), reader: reader}
	s.provenances, s.checkout = sync.OnceValues(s.readProvenances), sync.OnceValues(s.findCheckout)
	if err := s.list(revision); err != nil {
		reader.Close()
		return nil, fmt.Errorf("read %s at %s: %w", folder, revision, err)
	}
	return s, nil
}

func (s *Reader) list(revision string) (err error) {
	s.commit, err = s.reader.Resolve(revision + "^{commit}")
	if err != nil || s.commit == "" {
		return err
	}
	s.trees, err = s.reader.Subfolders(objectName(s.commit, s.folder))
	return err
}

func revisionOf(branch string) string {
	if branch == "HEAD" {
		return branch
	}
	return git.BranchRef(branch)
}

func objectName(revision, name string) string {
	if name == "." {
		name = ""
	}
	return revision + ":" + name
}

// live names a path at the branch's present tip.
func (s *Reader) live(name string) string { return objectName(revisionOf(s.branch), name) }

// Commit is the one whose results the shelf holds.
func (s *Reader) Commit() string { return s.commit }

// Close ends the shelf's git process.
func (s *Reader) Close() error {
	s.reader.Close()
	return nil
}

// Has reports whether a folder of that name is committed.
func (s *Reader) Has(slug string) bool { return s.trees[slug] != "" }

// Tree is the id of a committed folder's Git tree, which changes with its content.
func (s *Reader) Tree(slug string) string { return s.trees[slug] }

// Slugs lists the committed folders in order.
func (s *Reader) Slugs() []string { return slices.Sorted(maps.Keys(s.trees)) }

// Lookup returns a result's provenance. found is Has(slug), also when the
// error wraps ErrForeign, ErrNewerFormat or ErrLocked.
func (s *Reader) Lookup(slug string) (p Provenance, found bool, err error) {
	if !s.Has(slug) {
		return Provenance{}, false, nil
	}
	data, err := s.provenance(slug)
	if err != nil {
		return Provenance{}, true, err
	}
	if data, err = s.stored(slug, ProvenanceFile, data).Provenance(s.ctx, s.ws.Git()); err != nil {
		return Provenance{}, true, err
	}
	if p, err = ParseProvenance(data); err != nil {
		return Provenance{}, true, fmt.Errorf("%s: %w", path.Join(s.folder, slug), err)
	}
	return p, true, nil
}

func (s *Reader) provenance(slug string) ([]byte, error) {
	if s.lookups.Add(1) > readAheadAfter {
		all, err := s.provenances()
		return all[slug], err
	}
	data, _, err := s.reader.File(s.trees[slug] + ":" + ProvenanceFile)
	return data, err
}

func (s *Reader) readProvenances() (map[string][]byte, error) {
	slugs := s.Slugs()
	names := make([]string, len(slugs))
	for i, slug := range slugs {
		names[i] = s.trees[slug] + ":" + ProvenanceFile
	}
	all := make(map[string][]byte, len(slugs))
	return all, s.ws.Git().ReadObjects(s.ctx, names, func(i int, object git.Object) (err error) {
		all[slugs[i]], err = object.Bytes()
		return err
	})
}

func (s *Reader) stored(slug, name string, data []byte) Stored {
	return Stored{Path: path.Join(s.folder, slug, name), Blob: s.trees[slug] + ":" + name, Data: data}
}

// digests are those of a result's files. There are none if its provenance is unreadable.
func (s *Reader) digests(slug string) (map[string]string, error) {
	p, _, err := s.Lookup(slug)
	if errors.Is(err, ErrForeign) || errors.Is(err, ErrNewerFormat) {
		return nil, nil
	}
	return p.Files, err
}

// File returns one committed file of a result, or an error that wraps fs.ErrNotExist.
func (s *Reader) File(slug, name string) (string, error) {
	absent := &fs.PathError{Op: "read", Path: path.Join(s.folder, slug, name), Err: fs.ErrNotExist}
	if !s.Has(slug) || !fs.ValidPath(name) || name == "." {
		return "", absent
	}
	data, found, err := s.reader.File(s.trees[slug] + ":" + name)
	if err != nil {
		return "", err
	}
	if !found {
		return "", absent
	}
	if name == ProvenanceFile {
		data, err = s.stored(slug, name, data).Provenance(s.ctx, s.ws.Git())
		return string(data), err
	}
	digests, err := s.digests(slug)
	if err != nil {
		return "", err
	}
	data, err = s.stored(slug, name, data).Content(s.ctx, s.ws.Git(), digests[name])
	return string(data), err
}

// Files returns a result's committed files without its provenance, or an
// error that wraps fs.ErrNotExist.
func (s *Reader) Files(slug string) (map[string]string, error) {
	if !s.Has(slug) {
		return nil, &fs.PathError{Op: "read", Path: path.Join(s.folder, slug), Err: fs.ErrNotExist}
	}
	committed, err := s.reader.Folder(s.trees[slug])
	if err != nil {
		return nil, err
	}
	digests, err := s.digests(slug)
	if err != nil {
		return nil, err
	}
	files := make(map[string]string, len(committed))
	for name, blob := range committed {
		if name == ProvenanceFile || !blob.Regular() {
			continue
		}
		data, err := s.reader.Content(blob.OID)
		if err != nil {
			return nil, err
		}
		if data, err = s.stored(slug, name, data).Content(s.ctx, s.ws.Git(), digests[name]); err != nil {
			return nil, err
		}
		files[name] = string(data)
	}
	return files, nil
}
