package source

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/gittest"
)

func frozenWith(t *testing.T, files map[string]string) frozenFiles {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		var err error
		if destination, isLink := strings.CutPrefix(text, "-> "); isLink {
			err = os.Symlink(destination, filepath.Join(dir, name))
		} else {
			err = os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	frozen, err := listFrozen(t.Context(), dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	return frozen
}

func TestGitAppliesTheDiff(t *testing.T) {
	before := frozenWith(t, map[string]string{
		"same": "s\n", "edited": "a\nb\nc\n", "gone": "g\n", "link": "-> same", "latin": "caf\xe9\n", "no end": "x",
	})
	after := frozenWith(t, map[string]string{
		"same": "s\n", "edited": "a\nB\nc\n", "link": "-> edited", "latin": "th\xe9\n", "no end": "x\n",
		"empty": "", "odd\n+name": "n\n", ".gitattributes": "* -diff\n",
	})
	changes, err := compare(before, after)
	want := []string{".gitattributes", "edited", "empty", "gone", "latin", "link", "no end", "odd\n+name"}
	if err != nil || changes.Truncated || !slices.Equal(changes.Paths, want) {
		t.Fatalf("got %+v, %v", changes, err)
	}
	apply := exec.Command("git", "apply")
	apply.Dir = before.dir
	apply.Stdin = strings.NewReader(changes.Diff)
	if out, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s\n%s", err, out, changes.Diff)
	}
	got, _ := Digest(before.dir)
	if wanted, err := Digest(after.dir); err != nil || got != wanted {
		t.Errorf("the diff did not make one of the other: %v\n%s", err, changes.Diff)
	}
}

func TestLargeChangesSayThatTheyAreCut(t *testing.T) {
	for _, test := range []struct {
		content, diff string
		truncated     bool
	}{
		{strings.Repeat("line\n", maxDiffBytes/5), "+small", true},
		{strings.Repeat("x", maxDiffedFileBytes+1), "+small", true},
		{strings.Repeat("\x00", maxDiffedFileBytes+1), "Binary files /dev/null and b/b differ", false},
	} {
		changes, err := compare(frozenWith(t, nil), frozenWith(t, map[string]string{"a": "small\n", "b": test.content}))
		if err != nil || changes.Truncated != test.truncated || len(changes.Paths) != 2 ||
			len(changes.Diff) > maxDiffBytes || !strings.Contains(changes.Diff, test.diff) {
			t.Errorf("got %.200v, %v", changes, err)
		}
	}
}

func TestChangesSinceARevisionOfARemote(t *testing.T) {
	repo := gittest.New(t)
	old := repo.Commit(files{"same": "s\n", "dir/edited": "old\n"})
	repo.Commit(files{"dir/edited": "new\n"})
	remote := parse(t, withLogin(serve(t, repo, requireLogin("me", "pass")), "me:pass"), "", "")
	dir := filepath.Join(t.TempDir(), "source")
	_, err := Acquire(t.Context(), remote, dir)
	must(t, err)

	changes, err := ChangesSince(t.Context(), remote, old, nil, dir)
	if err != nil || !slices.Equal(changes.Paths, []string{"dir/edited"}) ||
		!strings.HasSuffix(changes.Diff, "-old\n+new\n") {
		t.Errorf("got %+v, %v", changes, err)
	}
	for revision, missing := range map[string][]string{
		strings.Repeat("1", 40): nil, "sha256:00": nil, "main": nil, old: {"lib"},
	} {
		_, err := ChangesSince(t.Context(), remote, revision, missing, dir)
		if _, ok := errors.AsType[*Unavailable](err); !ok {
			t.Errorf("since %s without %v: got %v", revision, missing, err)
		}
	}
	if left, _ := os.ReadDir(filepath.Dir(dir)); len(left) != 1 {
		t.Errorf("left behind: %v", left)
	}
}
