package durable

import (
	"errors"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSyncAllReachesEveryPathAndSkipsTheMissing(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "file")
	if err := Mark(file); err != nil {
		t.Fatal(err)
	}
	for _, n := range []int{1, 5, 200} {
		paths := slices.Repeat([]string{filepath.Join(dir, "missing")}, n)
		if err := SyncAll(paths); err != nil {
			t.Errorf("%d missing paths: %v", n, err)
		}
		for i := range paths {
			broken := slices.Clone(paths)
			broken[i] = filepath.Join(file, "below")
			if err := SyncAll(broken); !errors.Is(err, syscall.ENOTDIR) {
				t.Errorf("path %d of %d cannot be synced, but: %v", i, n, err)
			}
		}
	}
}
