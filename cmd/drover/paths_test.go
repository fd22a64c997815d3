package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func TestOnlyAMethodsPathsAreSeenAndCount(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, `def analyse(target):
    return ask("lister", "List.", ["report.md"])`,
		`echo lister >>"$SANDBOX/paid"; (cd "$DROVER_SOURCE" && find . | sort) >report.md`, "")
	r := reuseRig{Sandbox: s, source: s.Sources("a")[0]}
	settings := s.Read("workspace/drover.toml")
	setPaths := func(paths string) {
		s.Commit(map[string]string{"drover.toml": settings + "\n[methods.m]\npaths = " + paths + "\n"})
	}
	refused := func(why string) {
		t.Helper()
		ended := s.Run("analyse", r.source)
		if ended.Code == 0 || !strings.Contains(ended.Stdout+ended.Stderr, why) {
			t.Errorf("want %q, got %+v", why, ended)
		}
		r.paid("")
	}
	for paths, why := range map[string]string{
		`[]`: "is empty", `["../a"]`: "source's root", `["*.{go,c}"]`: "one pattern for each", `["a["]`: "malformed",
	} {
		setPaths(paths)
		refused(why)
	}
	setPaths(`["./src/", "go.mod"]`)
	refused("no file of the source matches")

	r.changeSource("src/a.go", "text")
	r.pays("lister", "--force")
	if got := resultFile(s, "report.md"); got != ".\n./src\n./src/a.go\n" {
		t.Errorf("the worker saw %q", got)
	}
	r.changeSource("docs/b.md", "text")
	r.pays("")
	if p := r.provenance(); !slices.Equal(p.Source.Paths, []string{"go.mod", "src"}) || !p.Steps[0].Reused {
		t.Errorf("the provenance is %+v", p)
	}
	r.changeSource("go.mod", "text")
	r.pays("lister")
	setPaths(`["src", "go.mod", "docs"]`)
	r.pays("lister")
}

func TestChangesAndInstructionsKeepToAMethodsPaths(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, `def analyse(target):
    told = ask("teller", "Tell.", ["told"])["told"]
    return {"report.md": "%s %s" % (target.changes and target.changes.paths, told)}`,
		`cat "$DROVER_INSTRUCTIONS" >told`, "[methods.m]\npaths = ['src']\n")
	r := reuseRig{Sandbox: s, source: s.Sources("a")[0]}
	r.changeSource("src/a.go", "text")
	s.Run("analyse", r.source).Exits(0)
	r.changeSource("src/b.go", "text")
	r.changeSource("docs/c.md", "text")
	s.Run("analyse", r.source).Exits(0)
	const want = `["src/b.go"] You are shown only these parts of the source: src.`
	if got := resultFile(s, "report.md"); !strings.HasPrefix(got, want) {
		t.Errorf("it was told %q", got)
	}
}
