package origin

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/drover-cli/drover/internal/sys/git"
)

// Archive is where origin keeps the publications that a clone has integrated into
// a branch, until it has the branch itself.
type Archive struct{ Clone, Branch string }

func (s Archive) ref() string {
	return fmt.Sprintf("%s%s-%.4x", shelfRefs, s.Clone, sha256.Sum256([]byte(s.Branch)))
}

// Archive adds publications' trees, given by run, to a shelf, and only then removes
// their own refs. It takes nothing from the branch, which the user has not asked to push.
func (d Remote) Archive(ctx context.Context, shelf Archive, integrated map[string]string) error {
	lock, err := d.Lock(ctx, "shelf")
	if err != nil {
		return err
	}
	defer lock.Release()
	repo := d.Git()
	if err := repo.Append(ctx, shelf.ref(), integrated, "Shelve publications"); err != nil {
		return err
	}
	if err := repo.PushRefs(ctx, "+"+shelf.ref()+":"+shelf.ref()); err != nil {
		return err
	}
	for runs := range slices.Chunk(slices.Collect(maps.Keys(integrated)), refsAtOnce) {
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

// DropArchive removes a branch's shelf if origin has the branch itself.
func (d Remote) DropArchive(ctx context.Context, clone, branch string) error {
	lock, err := d.Lock(ctx, "shelf")
	if err != nil {
		return err
	}
	defer lock.Release()
	repo := d.Git()
	refs, err := repo.RefsUnder(ctx, Archive{Clone: clone, Branch: branch}.ref())
	if err != nil || len(refs) == 0 {
		return err
	}
	if shared, err := d.NewestShared(ctx, git.BranchRef(branch)); err != nil || shared != git.BranchRef(branch) {
		return err
	}
	if err := repo.PushRefs(ctx, ":"+refs[0]); err != nil {
		return err
	}
	return repo.DeleteRefs(ctx, refs)
}
