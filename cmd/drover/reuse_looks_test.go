package main

import (
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

// changeSource commits a file to the rig's source.
func (r reuseRig) changeSource(name, text string) {
	r.Write("sources/a/"+name, text)
	r.GitIn(r.Path("sources/a"), "add", "--all")
	r.GitIn(r.Path("sources/a"), "commit", "-m", "Change "+name)
}

// lookAround reads a file and lists or searches a folder, but writes nothing until it is corrected.
// It then reads another file, and reports all that it saw.
func lookAround(request agenttest.Request) agenttest.Reply {
	if !strings.Contains(request.Prompt(), "not accepted") {
		folder := agenttest.Tool("Grep", `{"pattern":"needle","path":"src"}`)
		if request.CLI == agenttest.Pi {
			folder = agenttest.Tool("ls", `{"path":"src"}`)
		}
		return agenttest.Steps(folder, agenttest.Read("src/a.go"), agenttest.Say("Done."))(request)
	}
	var seen string
	for _, message := range request.History {
		seen += message.Text + "\n"
	}
	return agenttest.Steps(agenttest.Read("go.mod"), agenttest.Write("report.md", seen), agenttest.Say("Done."))(request)
}

func TestAnAnswerOutlivesChangesThatItsAgentDidNotSee(t *testing.T) {
	t.Parallel()
	for _, cli := range []agenttest.CLI{agenttest.Claude, agenttest.Pi} {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			mock := agenttest.NewModel(t, lookAround)
			s, _ := withAgent(t, cli, mock)
			s.Commit(map[string]string{"methods/m/workflow.star": `def analyse(target):
    return ask("finder", "Where is the needle?", ["report.md"], attempts = 2)`})
			r := reuseRig{Sandbox: s, source: s.Sources("a")[0]}
			for _, change := range []struct {
				name, text string
				pays       bool
			}{
				{"src/a.go", "a needle", true},
				{"README.md", "Elsewhere.", false},
				{"src/b.go", "a new needle", true},
				{"src/a.go", "a needle, read in the first turn", true},
				{"go.mod", "missed in the second turn", true},
				{"docs/c.md", "a needle elsewhere", false},
			} {
				r.changeSource(change.name, change.text)
				before := len(mock.Requests())
				s.Run("analyse", "--method", "m", r.source).Exits(0)
				paid := len(mock.Requests()) > before
				if paid != change.pays || r.provenance().Steps[0].Reused == paid {
					t.Fatalf("after a change to %s, paid: %t; steps: %+v", change.name, paid, r.provenance().Steps)
				}
				if shows := strings.Contains(resultFile(s, "report.md"), change.text); shows && !change.pays {
					t.Errorf("the agent saw %s", change.name)
				}
			}
		})
	}
}
