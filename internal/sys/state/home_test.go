package state

import (
	"os"
	"testing"
)

// bound returns the state folder of the workspace at root, made and tied as at its first use.
func bound(t *testing.T, root string) Dir {
	t.Helper()
	if err := os.MkdirAll(root, 0o700); err != nil {
		t.Fatal(err)
	}
	dir, err := For(root, root)
	if err != nil {
		t.Fatal(err)
	}
	if err := dir.Create(); err != nil {
		t.Fatal(err)
	}
	if err := dir.Tie(root, root); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAMovedWorkspaceKeepsItsStateAndOthersGetTheirOwn(t *testing.T) {
	t.Setenv("DROVER_STATE", t.TempDir())
	t.Chdir(t.TempDir())
	original := bound(t, "first")
	if err := os.Rename("first", "moved"); err != nil {
		t.Fatal(err)
	}
	if got := bound(t, "moved"); got != original {
		t.Errorf("the moved workspace has %s, not %s", got, original)
	}
	if bound(t, "first") == original {
		t.Error("a new workspace at the old path took over the state")
	}
	if err := os.CopyFS("copy", os.DirFS("moved")); err != nil {
		t.Fatal(err)
	}
	if bound(t, "copy") == original {
		t.Error("a copy shares the state")
	}
}
