package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func TestNightlyWorkflowDoesNotPayAgainForARunThatTheCapCutShort(t *testing.T) {
	t.Parallel()
	n := newNights(t, "a")
	// At $40 each, a night's $100 starts three of these five.
	n.Commit(map[string]string{"methods/m/workflow.star": `
def analyse(target):
    for part in range(5):
        files = ask("write", "Write part %d." % part, outputs = ["report.md"])
    return files
`})
	n.Git("push", "-q", "origin", "main")
	n.expect("main", 0)
	if starts := n.Lines("starts"); len(starts) != 3 {
		t.Fatalf("the first night made %d launches, want 3", len(starts))
	}
	n.expect("main", 1)
	if starts := n.Lines("starts"); len(starts) != 5 {
		t.Errorf("the two nights made %d launches, want 5", len(starts))
	}
}

func TestASavedQuestionReusesTheQuerysAnswers(t *testing.T) {
	t.Parallel()
	mock := agenttest.NewModel(t, agenttest.Steps(agenttest.Write("report.md", "SQLite.\n"), agenttest.Say("Done.")))
	user := agenttest.NewUser(t, agenttest.Claude, agenttest.APIKey, mock)
	s := drovertest.New(t)
	s.Env = append(s.Env, user.Env...)
	s.Run("init").Exits(0)
	source := s.Sources("api")[0]
	s.Run("query", "Which database?", source).Exits(0)
	paid := len(mock.Requests())

	// The workspace's own profile names a model, and the query's did not.
	var document struct{ Saved struct{ Next []model.Step } }
	printed := s.Run("query", "Which database?", "--save", "databases", "--json").Exits(0).Stdout
	if err := json.Unmarshal([]byte(printed), &document); err != nil {
		t.Fatal(err)
	}
	for _, step := range document.Saved.Next {
		command := strings.Replace(step.Command, "TARGET...", source, 1)
		if out, err := surveyShell(s, s.Workspace, "drover() { "+s.Drover+` "$@"; }; `+command); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, out)
		}
	}
	if report := s.Git("grep", "-h", "", "HEAD", "--", "results/databases/*/report.md"); report != "SQLite." {
		t.Errorf("the committed report is %q", report)
	}
	if more := len(mock.Requests()) - paid; more != 0 {
		t.Errorf("the saved method made %d calls", more)
	}
}
