package origin

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/drover-cli/drover/internal/sys/git"
)

// archiveLock and archiveRefs keep the stored name of an archive, "shelf".
const archiveLock = "shelf"

// Archive is where origin keeps the publications that a clone has integrated into
// a branch, until it has the branch itself.
type Archive struct{ Clone, Branch string }

func (a Archive) ref() string {
	return fmt.Sprintf("%s%s-%.4x", archiveRefs, a.Clone, sha256.Sum256([]byte(a.Branch)))
}

// Archive adds publications' trees, given by run, to an archive, and only then removes
// their own refs. It takes nothing from the branch, which the user has not asked to push.
func (r Remote) Archive(ctx context.Context, archive Archive, integrated map[string]string) error {
	lock, err := r.Lock(ctx, archiveLock)
	if err != nil {
		return err
	}
	defer lock.Release()
	repo := r.Git()
	if err := repo.Append(ctx, archive.ref(), integrated, "Shelve publications"); err != nil {
		return err
	}
	if err := repo.PushRefs(ctx, "+"+archive.ref()+":"+archive.ref()); err != nil {
		return err
	}
	for runs := range slices.Chunk(slices.Collect(maps.Keys(integrated)), refsAtOnce) {
		var removals, local []string
		for _, run := range runs {
			removals = append(removals, ":"+ResultRef(run))
			local = append(local, copyOf(ResultRef(run)))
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

// DropArchive removes a branch's archive if origin has the branch itself.
func (r Remote) DropArchive(ctx context.Context, clone, branch string) error {
	lock, err := r.Lock(ctx, archiveLock)
	if err != nil {
		return err
	}
	defer lock.Release()
	repo := r.Git()
	refs, err := repo.RefsUnder(ctx, Archive{Clone: clone, Branch: branch}.ref())
	if err != nil || len(refs) == 0 {
		return err
	}
	shared, err := r.NewestShared(ctx, git.BranchRef(branch))
	if err != nil || shared != git.BranchRef(branch) {
		return err
	}
	if err := repo.PushRefs(ctx, ":"+refs[0]); err != nil {
		return err
	}
	return repo.DeleteRefs(ctx, refs)
}
