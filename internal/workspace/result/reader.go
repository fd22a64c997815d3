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

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace"
)

// Reader is the committed results under one folder of one branch, as they were
// when it was opened. It is safe for concurrent use.
type Reader struct {
	ctx            context.Context
	ws             workspace.Workspace
	branch, folder string
	// commit is the one whose results these are, or empty if there is none.
	commit  string
	objects *git.Reader
	trees   map[string]string // slug to tree id

	checkout func() (*indexedCheckout, error)
}

// indexedCheckout is where the reader's branch is checked out.
type indexedCheckout struct {
	git.Checkout
	index git.Index
}

// OpenReader opens the results under folder. branch may be "HEAD"; one that
// does not exist holds no results. The reader works until Close or the end of ctx.
func OpenReader(ctx context.Context, ws workspace.Workspace, branch, folder string) (*Reader, error) {
	reader, err := OpenReaderAt(ctx, ws, revisionOf(branch), folder)
	if err != nil {
		return nil, err
	}
	reader.branch = branch
	return reader, nil
}

// OpenReaderAt opens the results that any revision has under folder.
func OpenReaderAt(ctx context.Context, ws workspace.Workspace, revision, folder string) (*Reader, error) {
	objects, err := ws.Git().OpenReader(ctx)
	if err != nil {
		return nil, err
	}
	r := &Reader{ctx: ctx, ws: ws, folder: path.Clean(folder), objects: objects}
	r.checkout = sync.OnceValues(r.findCheckout)
	if err := r.list(revision); err != nil {
		objects.Close()
		return nil, fmt.Errorf("read %s at %s: %w", folder, revision, err)
	}
	return r, nil
}

func (r *Reader) list(revision string) (err error) {
	r.commit, err = r.objects.Resolve(revision + "^{commit}")
	if err != nil || r.commit == "" {
		return err
	}
	r.trees, err = r.objects.Subfolders(objectName(r.commit, r.folder))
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
func (r *Reader) live(name string) string { return objectName(revisionOf(r.branch), name) }

// Commit is the one whose results the reader holds.
func (r *Reader) Commit() string { return r.commit }

// Close ends the reader's git process.
func (r *Reader) Close() error {
	r.objects.Close()
	return nil
}

// Has reports whether a folder of that name is committed.
func (r *Reader) Has(slug string) bool { return r.trees[slug] != "" }

// Tree is the id of a committed folder's Git tree, which changes with its content.
func (r *Reader) Tree(slug string) string { return r.trees[slug] }

// Slugs lists the committed folders in order.
func (r *Reader) Slugs() []string { return slices.Sorted(maps.Keys(r.trees)) }

// Lookup returns a result's provenance. found is Has(slug), also when the
// error wraps ErrForeign, ErrNewerFormat or ErrLocked.
func (r *Reader) Lookup(slug string) (p Provenance, found bool, err error) {
	if !r.Has(slug) {
		return Provenance{}, false, nil
	}
	data, _, err := r.objects.File(r.trees[slug] + ":" + ProvenanceFile)
	if err != nil {
		return Provenance{}, true, err
	}
	if data, err = r.stored(slug, ProvenanceFile, data).Provenance(r.ctx, r.ws.Git()); err != nil {
		return Provenance{}, true, err
	}
	if p, err = ParseProvenance(data); err != nil {
		return Provenance{}, true, fmt.Errorf("%s: %w", path.Join(r.folder, slug), err)
	}
	return p, true, nil
}

func (r *Reader) stored(slug, name string, data []byte) Stored {
	return Stored{Path: path.Join(r.folder, slug, name), Blob: r.trees[slug] + ":" + name, Data: data}
}

// digests are those of a result's files. There are none if its provenance is unreadable.
func (r *Reader) digests(slug string) (map[string]string, error) {
	p, _, err := r.Lookup(slug)
	if errors.Is(err, ErrForeign) || errors.Is(err, ErrNewerFormat) {
		return nil, nil
	}
	return p.Files, err
}

// File returns one committed file of a result, or an error that wraps fs.ErrNotExist.
func (r *Reader) File(slug, name string) (string, error) {
	absent := &fs.PathError{Op: "read", Path: path.Join(r.folder, slug, name), Err: fs.ErrNotExist}
	if !r.Has(slug) || !fs.ValidPath(name) || name == "." {
		return "", absent
	}
	data, found, err := r.objects.File(r.trees[slug] + ":" + name)
	if err != nil {
		return "", err
	}
	if !found {
		return "", absent
	}
	if name == ProvenanceFile {
		data, err = r.stored(slug, name, data).Provenance(r.ctx, r.ws.Git())
		return string(data), err
	}
	digests, err := r.digests(slug)
	if err != nil {
		return "", err
	}
	data, err = r.stored(slug, name, data).Content(r.ctx, r.ws.Git(), digests[name])
	return string(data), err
}

// Files returns a result's committed files without its provenance, or an
// error that wraps fs.ErrNotExist.
func (r *Reader) Files(slug string) (map[string]string, error) {
	if !r.Has(slug) {
		return nil, &fs.PathError{Op: "read", Path: path.Join(r.folder, slug), Err: fs.ErrNotExist}
	}
	committed, err := r.objects.Folder(r.trees[slug])
	if err != nil {
		return nil, err
	}
	digests, err := r.digests(slug)
	if err != nil {
		return nil, err
	}
	files := make(map[string]string, len(committed))
	for name, blob := range committed {
		if name == ProvenanceFile || !blob.Regular() {
			continue
		}
		data, err := r.objects.Content(blob.OID)
		if err != nil {
			return nil, err
		}
		if data, err = r.stored(slug, name, data).Content(r.ctx, r.ws.Git(), digests[name]); err != nil {
			return nil, err
		}
		files[name] = string(data)
	}
	return files, nil
}
