package method_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/workspace/method"
)

// If this fails, every stored result has gone stale. Change the code, not the test.
func TestDigestsAreFixedForEver(t *testing.T) {
	sum := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	file := func(mode, name, content string) string { return mode + " " + sum(content) + " " + name + "\x00\n" }
	f := newFixture(t)
	claude := "sha256:" + sum("drover profile 1\n"+`{"harness":"claude","model":"sonnet"}`+"\n")
	review := "drover method 1\n" + `settings {"include":["tools"]}` + "\nagents {}\n" +
		file("100644", "AGENTS.md", "Be brief.\n") +
		file("100644", "methods/review/prompt.md", "Review it.\n") +
		file("100755", "tools/count.sh", "#!/bin/sh\nwc\n")
	m := f.selects(method.Selection{Profile: "claude"})
	if m.Digest != "sha256:"+sum(review) || m.Profile.Digest != claude {
		t.Errorf("review: %s, profile: %s", m.Digest, m.Profile.Digest)
	}
	team := "drover method 1\nsettings {}\n" +
		`agents {"lead":{"delegates":["scout"],"instructions":"agents/lead.md"},"loner":{},` +
		`"scout":{"profile":"` + claude + `"}}` + "\n" +
		file("100644", "AGENTS.md", "Be brief.\n") +
		file("100644", "agents/lead.md", "Lead.\n") +
		file("100644", "methods/team/workflow.star",
			"def analyse(target):\n    return ask('a', 'b', ['c'], agent = 'lead')\n")
	if m := f.selects(method.Selection{Method: "team"}); m.Digest != "sha256:"+sum(team) {
		t.Errorf("team: %s", m.Digest)
	}
}

func TestWhatMakesResultsStale(t *testing.T) {
	f := newFixture(t)
	f.store = ""
	edited := func(old, replacement string) string { return strings.ReplaceAll(settings, old, replacement) }
	for _, c := range []struct {
		method, file, content string
		stale                 bool
	}{
		{"review", "methods/review/prompt.md", "new", true},
		{"review", "tools/new", "", true},
		{"review", "docs/.claude/skills/a/SKILL.md", "", true},
		{"review", "drover.toml", edited(`results =`, "install = ['make']\nresults ="), true},
		{"team", "agents/lead.md", "new", true},
		{"team", "drover.toml", edited("sonnet", "opus"), true},
		{"team", "drover.toml", strings.NewReplacer(
			"profiles.claude", "profiles.c", `profile = "claude"`, `profile = "c"`,
		).Replace(settings), false},
		{"review", "drover.toml", edited("sonnet", "opus"), false},
		{"review", "drover.toml", edited(`"notes"`, `"notes", "docs"`), false},
		{"review", "drover.toml", edited(`"reviews"`, `"reviews/x"`), false},
		{"review", "notes/CLAUDE.md", "", false},
		{"review", "reviews/y/AGENTS.md", "", false},
		{"review", "bin/library.sh", "new", false},
		{"review", "README.md", "", false},
	} {
		s := method.Selection{Method: c.method}
		before := f.selects(s).Digest
		f.Commit(files{c.file: c.content})
		if stale := f.selects(s).Digest != before; stale != c.stale {
			t.Errorf("%+v: stale is %t", c, stale)
		}
		f.Git("reset", "-q", "--hard", "HEAD^")
	}
}

func TestDigestIsTheSameInAnUnrelatedRepository(t *testing.T) {
	f := newFixture(t)
	before := f.selects(byDefault)
	f.must(os.RemoveAll(f.Path(".git")))
	f.Git("init", "-q", "--object-format=sha256")
	f.Commit(nil)
	if after := f.selects(byDefault); after.Digest != before.Digest || after.Commit == before.Commit {
		t.Errorf("%+v\n%+v", before, after)
	}
}
