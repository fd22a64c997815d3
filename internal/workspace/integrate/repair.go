package integrate

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// unlockBranch removes the locks that the open journal's git left if it was killed.
func (r *round) unlockBranch() error {
	j := r.open
	return git.UnlockBranch(r.ws.CommonDir, cmp.Or(j.Checkout, r.ws.GitDir), j.Branch, j.Tip)
}

// repair settles the open journal: each checkout that it changed, or that has
// its branch now, comes to agree with its own HEAD about the journal's results.
func (r *round) repair(ctx context.Context, locks *git.IndexLocks) error {
	j := r.open
	if err := r.unlockBranch(); err != nil {
		return err
	}
	if err := git.SyncBranch(r.ws.CommonDir, j.Branch); err != nil {
		return err
	}
	locks.AwaitCommands()
	checkouts, err := r.checkouts(ctx)
	if err != nil {
		return err
	}
	for _, c := range checkouts {
		updated := c.GitDir == j.Checkout
		onBranch := c.Branch == j.Branch
		if !locks.Covers(c) || !updated && !onBranch || updated && onBranch && j.landed {
			continue
		}
		if err := align(ctx, c, locks, j.Items); err != nil {
			return err
		}
	}
	r.open = nil
	return nil
}

// changed lists the files that the item's commit changes. The provenance is
// last, so that it never lies in the working copy without the files it names.
func (it item) changed() []string {
	all := maps.Clone(it.After)
	maps.Copy(all, it.Before)
	return append(slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool {
		return it.Before[name] == it.After[name] || name == result.ProvenanceFile
	}), result.ProvenanceFile)
}

// align brings the items' files and index entries to what the checkout's HEAD
// has. Where HEAD has an item's new file, it replaces the old one; where it has
// not, it takes the new one back. Anything else is the user's work.
func align(ctx context.Context, c git.Checkout, locks *git.IndexLocks, items []item) error {
	if operation := c.Unfinished(c.Branch); operation != "" {
		return unfinished(operation, c)
	}
	// A commit that waits in an editor may have taken the new files up.
	takeBack := !locks.Lingers(c)
	heads, err := foldersAtHead(ctx, c, items)
	if err != nil {
		return err
	}
	index, err := c.ReadIndex(ctx, folders(items)...)
	if err != nil {
		return err
	}
	var moves []move
	var edits []git.IndexEdit
	for _, it := range items {
		staged := index.Under(it.Path)
		reachable := c.Obstacle(it.Path) == nil
		for _, name := range it.changed() {
			from, to := it.After[name], heads[it.Path][name]
			file := path.Join(it.Path, name)
			if from == to {
				from = it.Before[name]
			} else if !takeBack {
				continue
			}
			if from == to || to.Mode == git.ModeSubmodule {
				continue
			}
			if entry := staged[name]; entry.Blob == from && !entry.Conflicted {
				edits = append(edits, git.IndexEdit{Path: file, From: from, To: to, Hidden: it.Hidden})
			}
			if it.Hidden || !reachable {
				continue
			}
			ours, err := c.Holds(ctx, file, from)
			if err != nil {
				return err
			}
			if ours {
				content := func() ([]byte, error) { return c.WorkingContent(ctx, git.Filter{}, file, to.OID) }
				moves = append(moves, move{path: file, from: from, to: to, content: content})
			}
		}
	}
	if err := moveFiles(ctx, c, moves); err != nil || len(edits) == 0 {
		return err
	}
	return c.EditIndex(ctx, edits)
}

// foldersAtHead lists what a checkout's HEAD has at each item's path.
func foldersAtHead(ctx context.Context, c git.Checkout, items []item) (map[string]git.Folder, error) {
	reader, err := c.OpenReader(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	heads := map[string]git.Folder{}
	parents := map[string]map[string]string{} // so that a large folder is read once
	for _, it := range items {
		parent, slug := path.Split(it.Path)
		if parents[parent] == nil {
			if parents[parent], err = reader.Subfolders("HEAD:" + parent); err != nil {
				return nil, err
			}
		}
		if tree := parents[parent][slug]; tree != "" {
			if heads[it.Path], err = reader.Folder(tree); err != nil {
				return nil, err
			}
		}
	}
	return heads, nil
}
