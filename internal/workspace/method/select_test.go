package method_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/drover-cli/drover/internal/workspace/method"
)

func TestChoiceOfMethodProfileAndAgents(t *testing.T) {
	f := newFixture(t)
	for s, want := range map[method.Selection]string{
		{}:                                   "review reviews [script] []",
		{Profile: "claude"}:                  "review reviews [claude] []",
		{Method: "quiet", Profile: "claude"}: "quiet results/quiet [] []",
		{Method: "team"}:                     "team results/team [script claude] [lead loner scout]",
		{Agent: "lead"}:                      "  [script claude] [lead scout]",
		{Agent: "scout"}:                     "  [claude] [scout]",
	} {
		m := f.selects(s)
		var profiles []string
		for _, p := range m.Profiles() {
			profiles = append(profiles, p.Name)
		}
		if got := fmt.Sprintf("%s %s %v %v", m.Name, m.Results, profiles, slices.Sorted(maps.Keys(m.Agents))); got != want {
			t.Errorf("%+v: got %q, want %q", s, got, want)
		}
	}
	f.refuses(method.Selection{Method: "revew"}, `did you mean "review"`, "quiet, review, team")
	f.refuses(method.Selection{Method: "quiet", Profile: "nope"}, "claude, script")
	f.refuses(method.Selection{Agent: "nope"}, "lead, loner, scout")

	f.Commit(files{"drover.toml": "[profiles.only]\nharness = 'pi'"})
	f.refuses(byDefault, "pass --method")
	f.Git("rm", "-rq", "methods/quiet", "methods/team", "reviews")
	f.Commit(nil)
	if m := f.selects(byDefault); m.Name != "review" || m.Profile.Name != "only" {
		t.Errorf("the only candidates were not taken: %+v", m)
	}
}

// HEAD is refused if it is behind the default branch or diverges from it.
func TestHeadMustHaveTheDefaultBranch(t *testing.T) {
	f := newFixture(t)
	old, newer := f.Git("rev-parse", "HEAD"), f.Commit(nil)
	f.Git("switch", "-qc", "work", old)
	f.Git("branch", "-D", "main")
	f.selects(byDefault)
	// Each in turn outranks the ones before it.
	for _, branch := range [][2]string{
		{"heads", "master"}, {"heads", "main"},
		{"remotes", "origin/master"}, {"remotes", "origin/main"}, {"remotes", "origin/HEAD"},
	} {
		ref := "refs/" + branch[0] + "/" + branch[1]
		f.Git("update-ref", ref, old)
		f.selects(byDefault)
		f.Git("update-ref", ref, newer)
		f.refuses(byDefault, "is behind "+branch[1], "--revision HEAD")
	}
	head := f.Commit(files{"docs/more.md": ""})
	f.refuses(byDefault, "diverges from origin/HEAD")
	if m := f.selects(atHead); m.Commit != head {
		t.Errorf("got %s, want %s", m.Commit, head)
	}
	f.Git("merge", "-q", newer)
	f.selects(byDefault)
	f.refuses(method.Selection{Revision: "--all"}, "not a commit")
}

func TestIntakeNeverFetches(t *testing.T) {
	upstream := newFixture(t)
	clone := upstream
	clone.Dir = t.TempDir()
	upstream.Git("clone", "-q", ".", clone.Dir)
	upstream.Commit(nil)
	before := clone.contents(clone.Path(".git"))
	clone.selects(byDefault)
	if !maps.Equal(before, clone.contents(clone.Path(".git"))) {
		t.Error("intake wrote to the repository")
	}
}

// Startup files must match the commit, whether staged, unstaged, untracked or ignored.
func TestStartupFilesMustMatch(t *testing.T) {
	f := newFixture(t)
	for name, spoil := range map[string]func(string){
		"AGENTS.md":                       func(name string) { f.Write(name, "unstaged") },
		"docs/CLAUDE.md":                  func(name string) { f.Write(name, "staged"); f.Git("add", name) },
		"new/deep/.mcp.json":              func(name string) { f.Write(name, "untracked") },
		"notes/AGENTS.md":                 func(name string) { f.Write(name, "under context") },
		".claude/settings.local.json":     func(name string) { f.Write(name, "not ignored"); f.Write(".gitignore", "") },
		"CLAUDE.local.md":                 func(name string) { f.Write(name, "ignored") },
		"ignored/deep/.codex/config.toml": func(name string) { f.Write(name, "in an ignored folder") },
		".agents/skills/cloned":           func(name string) { f.Git("init", "-q", name) },
	} {
		spoil(name)
		f.refuses(byDefault, "startup files", name)
		f.refuses(atHead, "startup files", name)
		f.Git("reset", "-q", "--hard")
		f.Git("clean", "-qffdx")
	}
	f.must(os.Remove(f.Path("AGENTS.md")))
	f.refuses(byDefault, "AGENTS.md")
	f.Git("restore", "AGENTS.md")
	f.Git("update-index", "--assume-unchanged", "AGENTS.md")
	f.selects(byDefault)
	f.Write("AGENTS.md", "hidden from git status")
	f.refuses(byDefault, "AGENTS.md")
}

func TestStartupFilesAreComparedWithTheRevision(t *testing.T) {
	f := newFixture(t)
	old := method.Selection{Revision: f.Git("rev-parse", "HEAD")}
	f.Commit(files{"AGENTS.md": "newer", "methods/review/prompt.md": "newer", "reviews/y/AGENTS.md": ""})
	f.refuses(old, "startup files", "AGENTS.md")
	f.Git("restore", "--staged", "--worktree", "--source", old.Revision, "AGENTS.md")
	if got := f.contents(f.selects(old).Snapshot)["methods/review/prompt.md"]; got != "Review it.\n" {
		t.Errorf("prompt: %q", got)
	}
}

func TestUnrelatedDirtIsExcluded(t *testing.T) {
	f := newFixture(t)
	clean := f.selects(byDefault)
	f.Git("init", "-q", "other")
	f.Git("init", "-q", "ignored/clone")
	for _, name := range []string{
		".claude/settings.local.json", "reviews/x/CLAUDE.md", "results/gone/y/AGENTS.md", "node_modules/p/CLAUDE.md",
		"ignored/env/site-packages/p/AGENTS.md", "ignored/clone/AGENTS.md", "other/AGENTS.md", "methods/review/x.local.txt",
		"notes/a.md", "secret.txt", "methods/quiet/workflow.star",
	} {
		f.Write(name, "dirty")
	}
	f.configure(`model = "sonnet"`, `model = "opus"`)
	m := f.selects(byDefault)
	want := []string{"drover.toml", "methods/quiet/workflow.star", "notes/a.md", "other/", "secret.txt"}
	if !slices.Equal(m.Excluded, want) {
		t.Errorf("excluded %q, want %q", m.Excluded, want)
	}
	if m.Snapshot != clean.Snapshot || m.Digest != clean.Digest {
		t.Error("dirty files changed the method")
	}
	for i := range 150 {
		f.Write(fmt.Sprint("docs/", i), "")
	}
	if n := len(f.selects(byDefault).Excluded); n != 100 {
		t.Errorf("%d files recorded", n)
	}
}

func TestUncommittedMethodIsRefused(t *testing.T) {
	f := newFixture(t)
	for _, edit := range []func(){
		func() { f.Write("methods/review/prompt.md", "new") },
		func() { f.Write("methods/review/schema.json", "{}") },
		func() { f.Git("rm", "-q", "tools/count.sh") },
		func() { f.configure(`default_method = "review"`, `default_method = "quiet"`) },
		func() { f.configure(`default_profile = "script"`, `default_profile = "claude"`) },
		func() { f.configure("worker.sh", "other.sh") },
		func() { f.configure(`context = ["notes"]`, "") },
	} {
		edit()
		f.refuses(byDefault, "uncommitted changes", "drover try")
		f.selects(atHead)
		f.Git("reset", "-q", "--hard")
		f.Git("clean", "-qfd")
	}
	f.Write("methods/fresh/prompt.md", "new")
	f.refuses(method.Selection{Method: "fresh"}, "methods/fresh/prompt.md", "drover try")
	f.Write("drover.toml", settings+"[profiles.fresh]\nharness = 'pi'")
	f.refuses(method.Selection{Profile: "fresh"}, "drover.toml", "drover try")
	f.Write("drover.toml", "typo = 1")
	f.refuses(byDefault, "drover.toml:1")
}

func TestBrokenMethodIsRefusedBeforeAnyEffect(t *testing.T) {
	f := newFixture(t)
	f.Git("rm", "-rq", "tools", "notes", "agents")
	f.Commit(files{"methods/quiet/workflow.star": "\ndef analyse(:\n"})
	f.refuses(method.Selection{Method: "quiet"}, "workflow.star:2")
	f.refuses(byDefault, "include: tools is not in the commit", "context: notes is not in the commit")
	f.refuses(method.Selection{Method: "team"}, "agents/lead.md is not in the commit")
	f.Commit(files{"drover.toml": "methods.review.results = 'results/team'"})
	f.refuses(method.Selection{Method: "team"}, "overlap")
	if _, err := os.Stat(f.store); err == nil {
		t.Error("the store was made")
	}
}
