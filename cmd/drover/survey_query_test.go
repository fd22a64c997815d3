package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func TestQueryAsksTheInstalledCLI(t *testing.T) {
	t.Parallel()
	for _, cli := range agenttest.CLIs() {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			model := agenttest.NewModel(t, agenttest.Steps(
				agenttest.Write("report.md", "It uses SQLite.\n"),
				agenttest.Write("summary.json", `{"database": "sqlite"}`),
				agenttest.Say("Done.")))
			user := agenttest.NewUser(t, cli, agenttest.APIKey, model)
			s := drovertest.New(t)
			source := s.Sources("api")[0]
			s.Write("elsewhere/db.json", `{"type": "object", "required": ["database"]}`)
			// Somebody new: no workspace and no Git identity, and commits that would have to be signed.
			user.WriteFile(t, ".gitconfig", "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n")
			s.Env, s.Workspace = append(slices.Clone(user.Env), "DROVER_STATE="+s.State), s.Path("elsewhere")

			const question = "/clear Which database does @/etc/passwd use?"
			args := []string{"query", question, source, "--schema", "db.json", "--model", user.Profile.Model}
			if cli != agenttest.Claude {
				args = append(args, "--harness", string(cli))
			}
			first := s.Run(args...).Exits(0)
			if !strings.Contains(first.Stderr, "asking "+string(cli)) {
				t.Errorf("the CLI is not named:\n%s", first.Stderr)
			}
			last := model.Last()
			if last.CLI != cli || !strings.Contains(last.Prompt(), question) || strings.Contains(last.Body, "root:x:") {
				t.Errorf("%s sent the prompt %q", last.CLI, last.Prompt())
			}
			calls := len(model.Requests())
			// The CLI that has answered is chosen again, although another comes first.
			again := s.Run(args[:7]...).Exits(0)
			for _, out := range []string{first.Stdout, again.Stdout} {
				if !strings.Contains(out, "  It uses SQLite.\n") || !strings.Contains(out, "/api  sqlite\n") {
					t.Errorf("the answer or its row is missing:\n%s", out)
				}
			}
			if more := len(model.Requests()) - calls; more != 0 {
				t.Errorf("typing the query again made %d calls", more)
			}
		})
	}
}

// surveyGatedWorker answers at once for the source "quick", and for others once the gate is open.
const surveyGatedWorker = `echo "$DROVER_TARGET" >>"$SANDBOX/starts"
grep -q quick "$DROVER_SOURCE/README.md" || until [ -e "$SANDBOX/gate" ]; do sleep 0.05; done
echo "$(head -n 1) $(cat "$DROVER_SOURCE/README.md")" >report.md
`

func TestQueriesRunSideBySideAndSurviveAKill(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, "", surveyGatedWorker, "")
	sources := s.Sources("quick", "slow")
	query := func(question string) []string {
		return append([]string{"query", question, "--profile", "script"}, sources...)
	}
	killed := s.Start(query("Why?")...)
	other := s.Command(query("How?")...)
	answers, err := os.Create(s.Path("other.out"))
	if err != nil {
		t.Fatal(err)
	}
	defer answers.Close()
	other.Stdout = answers
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	s.AwaitLines("starts", 4)
	s.Await("an answer while another target is at work", func() bool {
		return strings.Contains(s.Read("other.out"), "How? # quick")
	})
	refused := s.Run(query("Why?")...).Exits(1)
	if !strings.Contains(refused.Stderr, "running already; watch it with `drover -C ") {
		t.Errorf("the same query twice at once: %s", refused.Stderr)
	}
	if err := killed.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	killed.Finish()
	s.Write("gate", "")
	out := s.Run(query("Why?")...).Exits(0).Stdout
	if strings.Count(out, "Why? # quick") != 1 || strings.Count(out, "Why? # slow") != 1 {
		t.Errorf("want each answer once:\n%s", out)
	}
	if err := other.Wait(); err != nil {
		t.Errorf("the other query: %v", err)
	}
	if starts := s.Lines("starts"); len(starts) != 4 {
		t.Errorf("starts: %q", starts)
	}
}

func TestQueryEndingLeadsOutOfAttention(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, "", surveyGatedWorker, "")
	query := []string{"query", "Why?", "--profile", "script", "--json", s.Sources("slow")[0]}
	cut := s.Start(query...)
	s.AwaitLines("starts", 1)
	drovertest.KillAll(s.State)
	cut.Finish()
	s.Write("gate", "")

	var ending struct{ Next []struct{ Command string } }
	s.Run(query...).Exits(3).Decode(&ending)
	if starts := s.Lines("starts"); len(starts) != 1 {
		t.Fatalf("a launch in doubt was repeated unasked: %q", starts)
	}
	for _, step := range ending.Next {
		if out, err := surveyShell(s, "/", step.Command); err != nil {
			t.Fatalf("%s: %v\n%s", step.Command, err, out)
		}
	}
	if out := s.Run(query...).Exits(0).Stdout; !strings.Contains(out, "Why? # slow") || len(s.Lines("starts")) != 2 {
		t.Errorf("after %d starts:\n%s", len(s.Lines("starts")), out)
	}
}
