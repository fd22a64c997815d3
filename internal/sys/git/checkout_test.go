package git_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/testutil/gittest"
)

func TestCheckoutsAreTheSameFromEachOfThem(t *testing.T) {
	r := gittest.New(t)
	r.Commit(nil)
	linked := gittest.Repo{T: t, Dir: r.Path("linked")}
	r.Git("worktree", "add", "--quiet", "-b", "team/side", linked.Dir)
	r.Git("worktree", "add", "--quiet", "--detach", "detached")
	for _, from := range []gittest.Repo{r, linked} {
		var got []string
		for _, c := range checkouts(t, from) {
			got = append(got, c.Dir+"="+c.Branch)
		}
		want := []string{r.Dir + "=main", r.Path("detached") + "=", linked.Dir + "=team/side"}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestChangesSeesTheIndexAndTheWorkingCopy(t *testing.T) {
	r := gittest.New(t)
	r.Commit(files{"out/same": "a\n", "out/crlf": "a\n", "out/edited": "a", "out/staged": "a", "out/deleted": "a"})
	r.Write("out/staged", "b")
	r.Git("add", "out/staged")
	for name, text := range (files{"crlf": "a\r\n", "edited": "b", "staged": "a", "new": "", "../outside": ""}) {
		r.Write("out/"+name, text)
	}
	must(t, os.Remove(r.Path("out/deleted")))
	c := checkouts(t, r)[0]
	committed, err := openReader(t, r).Folder("HEAD:out")
	must(t, err)
	index, err := c.ReadIndex(t.Context(), "out")
	must(t, err)
	got, err := c.Changes(t.Context(), "out", committed, index)
	if want := []string{"deleted", "edited", "new", "staged"}; !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestEditIndexRefusesAFileThatChangedMeanwhile(t *testing.T) {
	r := gittest.New(t)
	r.Commit(files{"a": "a"})
	r.Write("new", "ours")
	written, err := os.Lstat(r.Path("new"))
	must(t, err)
	blob := git.Blob{Mode: git.ModeFile, OID: r.Git("hash-object", "-w", "new")}
	r.Write("new", "the user's")
	c := checkouts(t, r)[0]
	err = c.EditIndex(t.Context(), []git.IndexEdit{{Path: "new", To: blob, Written: written}})
	if staged := r.Git("ls-files"); !errors.Is(err, git.ErrMoved) || staged != "a" {
		t.Errorf("got %v, with %q staged", err, staged)
	}
	must(t, c.EditIndex(t.Context(), []git.IndexEdit{{Path: "new", To: blob}}))
	if got := r.Git("show", ":new"); got != "ours" {
		t.Errorf("staged %q", got)
	}
}

func TestIndexLocksShutGitOutUntilReleased(t *testing.T) {
	r := gittest.New(t)
	r.Commit(nil)
	r.Write("a", "a")
	locks := git.NewIndexLocks(checkouts(t, r))
	must(t, locks.Lock(t.Context(), nil))
	err := git.Repo{Dir: r.Dir}.CommitOnly(t.Context(), "Add", []string{"a"})
	if git.ExitCode(err) != 128 || !git.LockedByDrover(r.Path(".git")) {
		t.Errorf("a commit under the lock: %v", err)
	}
	locks.Release()
	must(t, git.Repo{Dir: r.Dir}.CommitOnly(t.Context(), "Add", []string{"a"}))
}

func TestMoveBranchNeedsTheExpectedTip(t *testing.T) {
	r := gittest.New(t)
	first := r.Commit(nil)
	second := r.Commit(nil)
	repo := git.Repo{Dir: r.Dir}
	if err := repo.MoveBranch(t.Context(), "main", first, first, "test"); err == nil {
		t.Error("the branch moved from where it was not")
	}
	must(t, repo.MoveBranch(t.Context(), "main", second, first, "test"))
	if got := r.Git("rev-parse", "main"); got != first {
		t.Errorf("main is at %s", got)
	}
}

func TestOnlyOurOwnBranchLockIsRemoved(t *testing.T) {
	r := gittest.New(t)
	ours := r.Commit(nil)
	for content, want := range map[string]int{ours + "\n": 0, "": 1} {
		r.Write(".git/refs/heads/main.lock", content)
		must(t, git.UnlockBranch(r.Path(".git"), r.Path(".git"), "main", ours))
		if left, _ := filepath.Glob(r.Path(".git/refs/heads/*.lock")); len(left) != want {
			t.Errorf("a lock that holds %q: left %q", content, left)
		}
	}
}

func TestOnlyOurOwnFullDiskIsADiskFault(t *testing.T) {
	for stderr, want := range map[string]bool{
		"fatal: write error: No space left on device": true,
		"remote: fatal: No space left on device":      false,
		"fatal: bad object":                           false,
	} {
		if got := errors.Is(&git.Error{Stderr: stderr}, syscall.ENOSPC); got != want {
			t.Errorf("%q: got %v", stderr, got)
		}
	}
}
