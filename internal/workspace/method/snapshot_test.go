package method_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/gittest"
	"github.com/drover-cli/drover/internal/workspace/method"
)

func TestWhatAWorktreeHolds(t *testing.T) {
	f := newFixture(t)
	held := func() string {
		return strings.Join(slices.Sorted(maps.Keys(f.contents(f.checkout(f.selects(byDefault)).Dir))), " ")
	}
	want := ".gitignore AGENTS.md bin/library.sh bin/worker.sh drover.toml " +
		"methods/review/prompt.md notes/a.md tools/count.sh"
	if got := held(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	f.Git("rm", "-rq", "reviews")
	f.Commit(files{"notes/out/x/report.md": "", "setup/run.sh": "", "drover.toml": `
default_method = "review"
profiles.p.harness = "pi"
[methods.review]
context = ["notes", "results/quiet"]
results = "notes/out"
install = ["sh", "setup/run.sh", "./made/later"]`})
	want = ".gitignore AGENTS.md drover.toml methods/review/prompt.md notes/a.md results/quiet/x/AGENTS.md setup/run.sh"
	if got := held(); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestWorktreesNeedNeitherGitNorEachOther(t *testing.T) {
	f := newFixture(t)
	m := f.selects(byDefault)
	f.must(os.RemoveAll(f.Dir))
	t.Setenv("PATH", "")
	first := f.checkout(m)
	first.Write("AGENTS.md", "changed in place")
	f.checkout(m)
	if err := method.Checkout(m, first.Dir); !errors.Is(err, fs.ErrExist) {
		t.Errorf("checkout into an existing folder: %v", err)
	}
}

func TestSnapshotIsMadeOnceAndRepaired(t *testing.T) {
	f := newFixture(t)
	var group errgroup.Group
	for i := range 16 {
		dir := filepath.Join(t.TempDir(), fmt.Sprint(i))
		group.Go(func() error {
			m, err := f.attempt(byDefault)
			if err != nil {
				return err
			}
			return errors.Join(method.Checkout(m, dir), method.Verify(m, dir))
		})
	}
	f.must(group.Wait())
	f.Commit(files{"reviews/y/report.md": ""})
	m := f.selects(byDefault)
	if all, _ := filepath.Glob(filepath.Join(f.store, "*", "files")); !slices.Equal(all, []string{m.Snapshot}) {
		t.Errorf("snapshots: %q", all)
	}
	f.must(os.Remove(filepath.Join(m.Snapshot, "AGENTS.md")))
	f.selects(byDefault)
	f.checkout(m)
}

func TestLinksBringTheirTargetsOrAreRefused(t *testing.T) {
	f := newFixture(t)
	f.link("CLAUDE.md", "AGENTS.md")
	f.link("methods/review/a", "shared/one")
	f.link("methods/review/shared", "../../lib")
	f.link("methods/review/notes", "../../notes")
	f.Commit(files{"lib/one": "1", "lib/two": "2"})
	m := f.selects(byDefault)
	if data, err := os.ReadFile(f.checkout(m).Path("methods/review/shared/two")); string(data) != "2" {
		t.Errorf("through the link: %q, %v", data, err)
	}
	f.Commit(files{"notes/a.md": "new"})
	if f.selects(byDefault).Digest != m.Digest {
		t.Error("linked context is in the digest")
	}
	f.Write("lib/two", "new")
	f.refuses(byDefault, "uncommitted changes in lib/two")
	f.Commit(nil)
	if f.selects(byDefault).Digest == m.Digest {
		t.Error("linked content is not in the digest")
	}
	badTargets := []string{f.Path("lib"), "../../..", "../..", "nowhere", "bad", "shared/../docs", "../../reviews"}
	for _, target := range badTargets {
		f.link("methods/review/bad", target)
		f.Commit(nil)
		f.refuses(byDefault, "methods/review/bad")
		f.Git("rm", "-q", "methods/review/bad")
	}
}

func TestSubmodulesAreRefused(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"tools/sub", "methods/shared"} {
		f.Git("clone", "-q", ".", name)
	}
	f.Commit(nil)
	f.refuses(byDefault, "tools/sub is a submodule")
	f.refuses(method.Selection{Method: "shared"}, "methods/shared is a submodule")
	f.selects(method.Selection{Method: "quiet"})
}

func TestLFSPointersNeverReachAWorktree(t *testing.T) {
	f := newFixture(t)
	oid := fmt.Sprintf("%x", sha256.Sum256([]byte("large")))
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + oid + "\nsize 5\n"
	f.Commit(files{"tools/data": pointer, "video": pointer})
	f.refuses(byDefault, "tools/data", "git lfs pull")
	object := filepath.Join(".git/lfs/objects", oid[:2], oid[2:4], oid)
	f.Write(object, "lar")
	f.refuses(byDefault, "git lfs pull")
	f.Write(object, "large")
	if got := f.contents(f.checkout(f.selects(byDefault)).Dir); got["tools/data"] != "large" || got["video"] != "" {
		t.Errorf("worktree: %q", got)
	}
	f.Commit(files{"tools/data": "\x00GITCRYPT\x00cipher"})
	f.refuses(byDefault, "git-crypt")
}

// A worktree's files must match the method's commit, with no startup file added.
func TestVerify(t *testing.T) {
	f := newFixture(t)
	plain := f.selects(byDefault)
	f.configure("results =", "install = ['make']\nresults =")
	f.Commit(nil)
	m := f.selects(byDefault)
	mismatch := func(m model.Method, w gittest.Repo, want string) {
		t.Helper()
		if err, ok := errors.AsType[*method.Mismatch](method.Verify(m, w.Dir)); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a mismatch with %q", err, want)
		}
	}
	for want, spoil := range map[string]func(w gittest.Repo){
		"changed: notes/a.md":     func(w gittest.Repo) { w.Write("notes/a.md", "B note.\n") },
		"changed: tools/count.sh": func(w gittest.Repo) { f.must(os.Chmod(w.Path("tools/count.sh"), 0o644)) },
		"missing: AGENTS.md":      func(w gittest.Repo) { f.must(os.Remove(w.Path("AGENTS.md"))) },
		"missing: tools/count.sh": func(w gittest.Repo) {
			f.must(errors.Join(os.RemoveAll(w.Path("tools")), os.Symlink(f.Path("tools"), w.Path("tools"))))
		},
		"added: CLAUDE.md":                    func(w gittest.Repo) { w.Write("CLAUDE.md", "") },
		"added: methods/.claude":              func(w gittest.Repo) { w.Write("methods/.claude/settings.json", "") },
		"added: methods/review/workflow.star": func(w gittest.Repo) { w.Write("methods/review/workflow.star", "") },
	} {
		w := f.checkout(m)
		spoil(w)
		mismatch(m, w, want)
	}

	w := f.checkout(m)
	for _, name := range []string{"uv.lock", "tools/built", "node_modules/p/CLAUDE.md", "deps/p/.claude/settings.json"} {
		w.Write(name, "installed")
	}
	f.must(method.Verify(m, w.Dir))

	w = f.checkout(plain)
	w.Write("deps/AGENTS.md", "with no install to have made it")
	mismatch(plain, w, "added: deps/AGENTS.md")
}

func TestInstructions(t *testing.T) {
	f := newFixture(t)
	f.Commit(files{
		"CLAUDE.md":                "\ufeffBe brief.\r\n",
		"methods/review/AGENTS.md": "Cite.",
		"docs/AGENTS.md":           "Elsewhere.",
	})
	m := f.selects(byDefault)
	w := f.checkout(m)
	w.Write("methods/review/CLAUDE.md", "Not committed.")
	if got, err := method.Instructions(m, w.Dir); got != "Be brief.\n\nCite." || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}
