package integrate

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"github.com/drover-cli/drover/internal/git"
	"github.com/drover-cli/drover/internal/result"
)

// repair settles the open journal. It returns the publications that reached
// the branch, and takes the others' files out of the checkout, so that they
// can start afresh from whatever the user has done since. It marks those of
// pending whose commit the user has rewritten.
func (r *round) repair(ctx context.Context, pending []item) (landed []Outcome, err error) {
	j := r.open
	if err := git.UnlockBranch(r.ws.CommonDir, cmp.Or(j.Checkout, r.ws.GitDir), j.Branch, j.Tip); err != nil {
		return nil, err
	}
	commits, moved, err := r.commitsOf(ctx, j)
	if err != nil {
		return nil, err
	}
	for i, it := range pending {
		if !slices.ContainsFunc(j.Items, func(other item) bool { return other.Run == it.Run }) {
			continue
		}
		if commit := commits[oneLine(it.Run)]; commit != "" {
			landed = append(landed, Outcome{Run: it.Run, Commit: commit})
		}
		pending[i].rewritten = moved
	}
	undone := slices.DeleteFunc(slices.Clone(j.Items), func(it item) bool { return commits[oneLine(it.Run)] != "" })
	checkouts, err := r.repo.Checkouts(ctx, git.Layout(r.ws))
	i := slices.IndexFunc(checkouts, func(c git.Checkout) bool { return c.GitDir == j.Checkout && c.Present() })
	if i < 0 {
		return landed, err
	}
	if err := checkouts[i].Tidy(); err != nil || len(undone) == 0 {
		return landed, err
	}
	if operation := checkouts[i].Unfinished(checkouts[i].Branch); operation != "" {
		return landed, unfinished(operation, checkouts[i])
	}
	return landed, align(ctx, checkouts[i], undone, item.after)
}

// commitsOf maps runs to their commits since the journal's base, and reports
// whether the branch ever made the journal's move.
func (r *round) commitsOf(ctx context.Context, j *journal) (commits map[string]string, moved bool, err error) {
	tips, err := r.repo.ResolveCommits(ctx, git.BranchRef(j.Branch))
	if err != nil || tips[0] == "" || tips[0] == j.Base {
		return nil, false, err
	}
	stamps, err := r.repo.StampsSince(ctx, runTrailer, j.Base, tips[0])
	if err != nil {
		return nil, false, err
	}
	commits = map[string]string{}
	for _, stamp := range stamps {
		if stamp.Value != "" {
			commits[stamp.Value] = stamp.Commit
		}
	}
	if moved, err = r.repo.WasAt(ctx, j.Branch, j.Tip); err != nil {
		return nil, false, err
	}
	return commits, moved, git.SyncBranch(r.ws.CommonDir, j.Branch)
}

func (it item) before() git.Folder { return it.Before }
func (it item) after() git.Folder  { return it.After }

// changed lists the files that the item's commit changes. The provenance is
// last, so that it never lies in the working copy without the files it names.
func (it item) changed() []string {
	all := maps.Clone(it.After)
	maps.Copy(all, it.Before)
	return append(slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool {
		return it.Before[name] == it.After[name] || name == result.ProvenanceFile
	}), result.ProvenanceFile)
}

// align returns the items' files and index entries to what the checkout's
// HEAD has, but only those that are exactly as in stale. Any other is the
// user's work.
func align(ctx context.Context, c git.Checkout, items []item, stale func(item) git.Folder) error {
	if err := c.AwaitUnlocked(ctx); err != nil {
		return err
	}
	reader, err := c.OpenReader(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	index, err := c.ReadIndex(ctx, folders(items)...)
	if err != nil {
		return err
	}
	var moves []move
	var edits []git.IndexEdit
	parents := map[string]map[string]string{} // so that a large folder is read once
	for _, it := range items {
		parent, slug := path.Split(it.Path)
		if parents[parent] == nil {
			if parents[parent], err = reader.Subfolders("HEAD:" + parent); err != nil {
				return err
			}
		}
		var head git.Folder
		if tree := parents[parent][slug]; tree != "" {
			if head, err = reader.Folder(tree); err != nil {
				return err
			}
		}
		staged, reachable := index.Under(it.Path), c.Obstacle(it.Path) == nil
		for _, name := range it.changed() {
			from, to, file := stale(it)[name], head[name], path.Join(it.Path, name)
			if from == to || to.Mode == git.ModeSubmodule {
				continue
			}
			if entry := staged[name]; entry.Blob == from && !entry.Conflicted {
				edits = append(edits, git.IndexEdit{Path: file, From: from, To: to, Hidden: it.Hidden})
			}
			if it.Hidden || !reachable {
				continue
			}
			if ours, err := c.Holds(ctx, file, from); err != nil {
				return err
			} else if ours {
				moves = append(moves, move{path: file, from: from, to: to, content: func() ([]byte, error) { return reader.Content(to.OID) }})
			}
		}
	}
	if err := moveFiles(ctx, c, moves); err != nil || len(edits) == 0 {
		return err
	}
	_, err = c.EditIndex(ctx, index, edits)
	return err
}
