package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/testutil/gittest"
)

// withHistory acquires a target, and returns a git that runs in its frozen folder.
func withHistory(t *testing.T, what target.Target, paths ...string) (Source, gittest.Repo) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "source")
	got, err := AcquireWithHistory(t.Context(), what, dir, paths...)
	must(t, err)
	return got, gittest.Repo{T: t, Dir: dir}
}

func TestAHistoryHasTheAncestorsAndRunsNothingOfTheSource(t *testing.T) {
	r := gittest.New(t)
	ran := filepath.Join(t.TempDir(), "ran")
	program := "touch " + ran + "; cat"
	first := r.Commit(files{
		"a.txt": "one\n", ".gitattributes": "* diff=own filter=own\n",
		// Git would take this folder for a repository.
		"bare/HEAD": "ref: refs/heads/main\n", "bare/objects/keep": "", "bare/refs/keep": "",
		"bare/config": "[core]\nrepositoryFormatVersion = 0\nworktree = .\nfsmonitor = " + program + "\n",
	})
	second := r.Commit(files{"a.txt": "one\ntwo\n"})
	r.Git("checkout", "--quiet", "-b", "other")
	private := r.Commit(files{"private.txt": "text"})
	r.Git("checkout", "--quiet", "main")
	r.Write("a.txt", "one\ntwo\nuncommitted\n")
	r.Git("config", "core.fsmonitor", program)
	r.Git("config", "--global", "diff.own.textconv", program)

	got, frozen := withHistory(t, parse(t, r.Dir, "", ""))
	if got.History != second || frozen.Git("log", "--format=%H") != second+"\n"+first {
		t.Errorf("the history is %s: %s", got.History, frozen.Git("log"))
	}
	lines := strings.Split(frozen.Git("blame", "-l", "--root", "a.txt"), "\n")
	for i, commit := range []string{first, second, "00000000"} {
		if !strings.HasPrefix(lines[i], commit) {
			t.Errorf("line %d is blamed as %q", i+1, lines[i])
		}
	}
	frozen.Git("log", "--patch")
	if status := frozen.Git("-C", "bare", "status", "--porcelain"); status != " M a.txt" {
		t.Errorf("the status is %q", status)
	}
	if strings.Contains(frozen.Git("cat-file", "--batch-check", "--batch-all-objects"), private) {
		t.Error("another branch can be read")
	}
	if _, err := os.Stat(ran); err == nil {
		t.Error("a program that the source chose has run")
	}
}

func TestTheHistoryOfAPartEndsAtItsLastChange(t *testing.T) {
	r := gittest.New(t)
	last := r.Commit(files{"apps/x/a.go": "text", "apps/y/a.go": "text"})
	r.Commit(files{"apps/y/a.go": "changed"})
	whole := parse(t, "file://"+r.Dir, "", "")
	part := whole
	part.Subdir = "apps/x"
	ofPart, frozen := withHistory(t, part)
	ofPaths, _ := withHistory(t, whole, "**/x")
	if ofPart.History != last || ofPaths.History != last || frozen.Git("status", "--porcelain") != "" {
		t.Errorf("the histories end at %s and %s, want %s", ofPart.History, ofPaths.History, last)
	}
}

func TestAShortOrAbsentHistoryIsAGap(t *testing.T) {
	r := gittest.New(t)
	r.Commit(files{"sub/a.go": "text"})
	r.Commit(files{"sub/a.go": "changed"})
	shallow := filepath.Join(t.TempDir(), "shallow")
	r.Git("clone", "--quiet", "--depth=1", "file://"+r.Dir, shallow)
	for dir, want := range map[string]string{shallow: "only 1 commit", r.Path("sub"): "has no history"} {
		got, _ := withHistory(t, parse(t, dir, "", ""))
		if gaps := got.Gaps(); len(gaps) != 1 || !strings.Contains(gaps[0], want) {
			t.Errorf("the gaps are %q, want %q", gaps, want)
		}
	}
}
