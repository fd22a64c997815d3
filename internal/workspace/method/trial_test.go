package method_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/gittest"
	"github.com/drover-cli/drover/internal/workspace/method"
)

func TestTrialTakesTheMethodAsItStands(t *testing.T) {
	f := newFixture(t)
	f.configure(`["tools"]`, `["tools", "extra"]`)
	f.must(os.Remove(f.Path("bin/library.sh")))
	f.link("tools/lib", "../lib")
	taken := []string{"methods/review/prompt.md", "methods/review/new.txt", "extra/a", "lib/b", "notes/a.md", "CLAUDE.md"}
	for _, name := range append(taken, "secret.txt", "methods/review/key.local.txt") {
		f.Write(name, "edited")
	}
	f.Git("add", "extra")
	m := f.selects(trial)
	got := f.contents(f.checkout(m).Dir)
	maps.DeleteFunc(got, func(name, content string) bool { return content != "edited" && name != "bin/library.sh" })
	if names := slices.Sorted(maps.Keys(got)); !slices.Equal(names, slices.Sorted(slices.Values(taken))) {
		t.Errorf("edited files in the worktree: %q", names)
	}
	leaked := strings.Contains(f.Git("ls-tree", m.Commit), "secret")
	if !m.Trial || !slices.Equal(m.Excluded, []string{"secret.txt"}) || leaked {
		t.Errorf("%+v", m)
	}
	f.Git("gc", "-q", "--prune=now")
	f.Git("cat-file", "-e", m.Commit+":lib/b")
	f.Commit(nil)
	if f.selects(byDefault).Digest != m.Digest {
		t.Error("committing the method changed its digest")
	}
}

func TestTrialLeavesTheRepositoryAsItWas(t *testing.T) {
	f := newFixture(t)
	gittest.ForgetIdentity(t)
	f.Git("config", "commit.gpgSign", "true")
	f.Git("config", "core.splitIndex", "true")
	f.Write("methods/fresh/prompt.md", "New.")
	s := method.Selection{Method: "fresh", Uncommitted: true}
	before := f.contents(f.Dir)

	dry := f
	dry.store = ""
	described := dry.selects(s)
	if !maps.Equal(f.contents(f.Dir), before) || described.Snapshot != "" {
		t.Error("a dry run wrote something")
	}

	t.Setenv("GIT_COMMITTER_DATE", "2001-01-01T00:00:00Z")
	if m := f.selects(s); m.Commit != described.Commit || m.Digest != described.Digest {
		t.Errorf("%+v\n%+v", described, m)
	}
	for name, content := range f.contents(f.Dir) {
		mayChange := strings.HasPrefix(name, ".git/objects/") || strings.HasPrefix(name, ".git/refs/drover/")
		if before[name] != content && !mayChange {
			t.Errorf("%s was written", name)
		}
	}
}

func TestTrialBeforeTheFirstCommit(t *testing.T) {
	f := fixture{gittest.New(t), t.TempDir()}
	f.Write("methods/a/workflow.star", "load('lib.star', 'value')\ndef analyse(target):\n    return value\n")
	f.Write("methods/a/lib.star", "value = None\n")
	f.refuses(byDefault, "no commit yet")
	if m := f.selects(trial); m.Name != "a" {
		t.Errorf("%+v", m)
	}
}
