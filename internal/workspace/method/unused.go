package method

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
)

// RemoveSnapshots removes the snapshots in store other than the needed ones, which
// are given as Method.Snapshot has them. Nobody may call Select meanwhile. A
// removal that is cut short does no harm, since Select verifies what it finds.
func RemoveSnapshots(store string, needed []string) (removed int, err error) {
	keep := map[string]bool{}
	for _, snapshot := range needed {
		keep[filepath.Base(filepath.Dir(snapshot))] = true
	}
	entries, err := os.ReadDir(store)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, fmt.Errorf("list the methods' snapshots: %w", err)
	}
	for _, entry := range entries {
		key, suffix, _ := strings.Cut(entry.Name(), ".")
		if keep[key] {
			continue
		}
		crash.Point("before remove snapshot")
		if err := durable.RemoveAll(filepath.Join(store, entry.Name())); err != nil {
			return removed, fmt.Errorf("remove a method's snapshot: %w", err)
		}
		if suffix == "" {
			removed++
		}
	}
	return removed, nil
}

// RemoveTrialRefs removes the refs of trial commits other than the needed ones.
// Nobody may call Select meanwhile.
func RemoveTrialRefs(ctx context.Context, repo git.Repo, needed []string) (removed int, err error) {
	refs, err := repo.RefsUnder(ctx, trialRefs)
	if err != nil {
		return 0, fmt.Errorf("list the trials' refs: %w", err)
	}
	refs = slices.DeleteFunc(refs, func(ref string) bool {
		return slices.Contains(needed, strings.TrimPrefix(ref, trialRefs))
	})
	if len(refs) == 0 {
		return 0, nil
	}
	if err := repo.DeleteRefs(ctx, refs); err != nil {
		return 0, fmt.Errorf("remove the trials' refs: %w", err)
	}
	return len(refs), nil
}
