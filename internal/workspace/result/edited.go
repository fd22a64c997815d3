package result

import (
	"bytes"
	"context"
	"maps"
	"path"
	"slices"

	"github.com/drover-cli/drover/internal/sys/git"
)

// Edited lists the files of a result that a person changed, added or removed:
// in a commit or, where the branch is checked out, in the index or working
// copy. For a slug that is not committed it lists what lies in its place.
// The errors of Lookup apply.
func (r *Reader) Edited(slug string) ([]string, error) {
	p, found, err := r.Lookup(slug)
	if err != nil {
		return nil, err
	}
	var committed git.Folder
	if found {
		if committed, err = r.objects.Folder(r.trees[slug]); err != nil {
			return nil, err
		}
	}
	edited, err := p.Edits(r.ctx, r.ws.Git(), r.objects, path.Join(r.folder, slug), committed)
	if err != nil {
		return nil, err
	}
	uncommitted, err := r.uncommitted(path.Join(r.folder, slug), committed)
	return slices.Compact(slices.Sorted(slices.Values(append(edited, uncommitted...)))), err
}

// CommittedEdits lists, in order, where a committed result departs from its provenance p.
func (r *Reader) CommittedEdits(slug string, p Provenance) ([]string, error) {
	committed, err := r.objects.Folder(r.trees[slug])
	if err != nil {
		return nil, err
	}
	return p.Edits(r.ctx, r.ws.Git(), r.objects, path.Join(r.folder, slug), committed)
}

// Missing lists, in order, the files that a committed result's provenance p names and its folder lacks.
func (r *Reader) Missing(slug string, p Provenance) ([]string, error) {
	committed, err := r.objects.Folder(r.trees[slug])
	if err != nil {
		return nil, err
	}
	isThere := func(name string) bool { return committed[name] != git.Blob{} }
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Files)), isThere), nil
}

func (r *Reader) uncommitted(folder string, committed git.Folder) ([]string, error) {
	c, err := r.checkout()
	if c == nil {
		return nil, err
	}
	changes, err := c.Changes(r.ctx, folder, committed, c.index)
	if len(changes) == 0 {
		return nil, err
	}
	// A commit or a switch of branch since the reader was opened is not an edit, so look again.
	if c, err = r.checkoutOf(folder); c == nil {
		return nil, err
	}
	if committed, err = r.objects.Folder(r.live(folder)); err != nil {
		return nil, err
	}
	return c.Changes(r.ctx, folder, committed, c.index)
}

func (r *Reader) findCheckout() (*indexedCheckout, error) { return r.checkoutOf(r.folder) }

// checkoutOf reads the index below folder. It is nil if the branch is not checked out.
func (r *Reader) checkoutOf(folder string) (*indexedCheckout, error) {
	checkouts, err := r.ws.Git().Checkouts(r.ctx, git.Layout(r.ws))
	i := slices.IndexFunc(checkouts, func(c git.Checkout) bool {
		return c.Present() && (c.Branch == r.branch || r.branch == "HEAD" && c.GitDir == r.ws.GitDir)
	})
	if i < 0 {
		return nil, err
	}
	index, err := checkouts[i].ReadIndex(r.ctx, folder)
	if err != nil {
		return nil, err
	}
	return &indexedCheckout{checkouts[i], index}, nil
}

// Edits lists, in order, where a committed folder departs from p's digests. Filters run in repo.
func (p Provenance) Edits(
	ctx context.Context, repo git.Repo, reader *git.Reader, folder string, committed git.Folder,
) ([]string, error) {
	var edits []string
	for name := range p.Files {
		if _, kept := committed[name]; !kept {
			edits = append(edits, name)
		}
	}
	for name, blob := range committed {
		if name == ProvenanceFile {
			continue
		}
		if digest, listed := p.Files[name]; listed && blob.Regular() {
			data, err := reader.Content(blob.OID)
			if err != nil {
				return nil, err
			}
			stored := Stored{Path: path.Join(folder, name), Blob: blob.OID, Data: data}
			if data, err = stored.Content(ctx, repo, digest); err != nil {
				return nil, err
			}
			if matches(data, digest) {
				continue
			}
		}
		edits = append(edits, name)
	}
	slices.Sort(edits)
	return edits, nil
}

// matches allows for the line ends that git converts when a file is added again.
func matches(data []byte, digest string) bool {
	if Digest(data) == digest {
		return true
	}
	lf, crlf := []byte("\n"), []byte("\r\n")
	data = bytes.ReplaceAll(data, crlf, lf)
	return Digest(data) == digest || Digest(bytes.ReplaceAll(data, lf, crlf)) == digest
}
