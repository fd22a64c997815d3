package depot

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/git"
)

// Shelf is a results folder on one branch of one clone.
type Shelf struct{ Clone, Branch, Folder string }

func (s Shelf) prefix() string {
	return fmt.Sprintf("%s%s-%.4x-", shelfRefs, s.Clone, sha256.Sum256([]byte(s.Branch)))
}

func (s Shelf) ref() string {
	return fmt.Sprintf("%s%.4x", s.prefix(), sha256.Sum256([]byte(s.Folder)))
}

// Shelve gives origin the results folder as it is now, and nothing else of the
// branch. Only then does it remove the refs of the runs that are integrated there.
func (d Depot) Shelve(ctx context.Context, shelf Shelf, integrated []string) error {
	lock, err := d.Lock(ctx, "shelf")
	if err != nil {
		return err
	}
	defer lock.Release()
	repo := d.Git()
	reader, err := repo.OpenReader(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	tip := "HEAD"
	if shelf.Branch != "" {
		tip = git.BranchRef(shelf.Branch)
	}
	tree, err := reader.Resolve(tip + ":" + shelf.Folder)
	if err != nil || tree == "" {
		return err
	}
	if err := repo.Append(ctx, shelf.ref(), tree, "Shelve "+shelf.Folder); err != nil {
		return err
	}
	if err := repo.PushRefs(ctx, "+"+shelf.ref()+":"+shelf.ref()); err != nil {
		return err
	}
	for runs := range slices.Chunk(integrated, refsAtOnce) {
		var removals, local []string
		for _, run := range runs {
			removals, local = append(removals, ":"+ResultRef(run)), append(local, copyOf(ResultRef(run)))
		}
		if err := repo.PushRefs(ctx, removals...); err != nil {
			return err
		}
		if err := repo.DeleteRefs(ctx, local); err != nil {
			return err
		}
	}
	return nil
}

// Unshelve removes a branch's shelves if origin has the branch itself.
func (d Depot) Unshelve(ctx context.Context, clone, branch string) error {
	lock, err := d.Lock(ctx, "shelf")
	if err != nil {
		return err
	}
	defer lock.Release()
	repo := d.Git()
	refs, err := repo.RefsUnder(ctx, Shelf{Clone: clone, Branch: branch}.prefix()+"*")
	if err != nil || len(refs) == 0 {
		return err
	}
	if shared, err := d.NewestShared(ctx, git.BranchRef(branch)); err != nil || shared != git.BranchRef(branch) {
		return err
	}
	var removals []string
	for _, ref := range refs {
		removals = append(removals, ":"+ref)
	}
	if err := repo.PushRefs(ctx, removals...); err != nil {
		return err
	}
	return repo.DeleteRefs(ctx, refs)
}
