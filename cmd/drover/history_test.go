package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func TestProgramsSeeTheHistoryAndAnswersDependOnIt(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, `def analyse(target):
    log = run(["git", "log", "--format=%s"]).stdout
    return {"report.md": log + ask("blamer", "Blame.", ["blame"])["blame"]}`,
		`echo blamer >>"$SANDBOX/paid"; git -C "$DROVER_SOURCE" blame x/x.go >blame`, "[methods.m]\nhistory = true\n")
	r := reuseRig{Sandbox: s, source: s.Sources("a")[0]}
	r.changeSource("x/x.go", "text\n")
	s.Write("list.csv", "source,subdir\n"+s.Forge().URL+"a,x\n")
	batch := func(paid string) {
		t.Helper()
		s.Run("batch", s.Path("list.csv")).Exits(0)
		r.paid(paid)
	}
	batch("blamer")
	got := resultFile(s, "report.md")
	if !strings.HasPrefix(got, "Change x/x.go\nStart\n") || !strings.Contains(got, "(Test ") {
		t.Errorf("the report is %q", got)
	}
	r.changeSource("y/y.go", "text")
	batch("")
	// The files are as they were, and their history is not.
	r.changeSource("x/x.go", "other\n")
	r.changeSource("x/x.go", "text\n")
	batch("blamer")
	s.Run("clean", "--sources").Exits(0)
	if left, _ := filepath.Glob(filepath.Join(s.State, "workspaces/*/runs/*/.git")); len(left) > 0 {
		t.Errorf("clean has left %q", left)
	}
}

var historyFolder = regexp.MustCompile(`read these as files in (\S+):`)

func TestEveryAgentCanAskWhoChangedALine(t *testing.T) {
	t.Parallel()
	for _, cli := range []agenttest.CLI{agenttest.Claude, agenttest.Codex, agenttest.Pi, agenttest.APIOpenAI} {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			mock := agenttest.NewModel(t, func(request agenttest.Request) agenttest.Reply {
				pages := historyFolder.FindStringSubmatch(request.Prompt())[1]
				steps := []agenttest.Reply{
					agenttest.Read(pages + "/log/a.go"), agenttest.Read(pages + "/blame/a.go"),
					agenttest.Read(pages + "/show/HEAD"),
				}
				if cli == agenttest.Codex {
					steps = []agenttest.Reply{agenttest.Shell("git log --format='<%ae> %s' -- a.go; git blame a.go; git show")}
				}
				seen := strings.Join(request.Results(), "\n")
				return request.Step(append(steps, agenttest.Write("report.md", seen), agenttest.Say("Done."))...)
			})
			s, _ := withAgent(t, cli, mock)
			s.Commit(map[string]string{
				"drover.toml":             s.Read("workspace/drover.toml") + "\n[methods.m]\nhistory = true\n",
				"methods/m/workflow.star": "def analyse(target):\n    return ask('blamer', 'Who?', ['report.md'])",
			})
			r := reuseRig{Sandbox: s, source: s.Sources("a")[0]}
			r.changeSource("a.go", "a needle\n")
			s.Run("analyse", "--method", "m", s.Forge().URL+"a").Exits(0)
			report := resultFile(s, "report.md")
			for _, want := range []string{"<test@example.com> Change a.go", "1) a needle", "+a needle"} {
				if !strings.Contains(report, want) {
					t.Errorf("the agent did not see %q in:\n%s", want, report)
				}
			}
		})
	}
}
