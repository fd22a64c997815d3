package main

import (
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func TestOneCorrectionMendsAllAndTheWorkflowSeesTheAttempts(t *testing.T) {
	t.Parallel()
	const workflow = `
def analyse(target):
    answer = ask("r", "p", ["a.md", "s.json"], optional = ["given.md", "left.md"], attempts = 2,
                 schema = {"required": ["db"]}, details = True)
    return answer.files | {"about": "%d %s %s" % (answer.attempts, answer.harness, ",".join(answer.files))}
`
	const worker = `echo "$DROVER_ATTEMPT" $DROVER_OPTIONAL >>"$SANDBOX/paid"; cat >"$SANDBOX/prompt"
echo '{}' >s.json; echo 'Nobody asked.' >DECLINED.txt
[ "$DROVER_ATTEMPT" = 1 ] || { touch a.md given.md; printf '~~~json\n{"db": 1}\n~~~\n' >s.json; }`
	r := reuseRig{Sandbox: drovertest.Scripted(t, workflow, worker, "")}
	r.source = r.Sources("a")[0]
	r.pays("1 given.md left.md 2 given.md left.md")
	prompt := strings.Join(r.Lines("prompt"), "\n")
	if !strings.Contains(prompt, "a.md was not written") || !strings.Contains(prompt, `lacks the required "db"`) ||
		strings.Contains(prompt, "left.md") {
		t.Errorf("the correction is %s", prompt)
	}
	// A reused answer tells the same as when it was bought.
	r.edit("workflow.star", workflow+"# Edited.\n")
	r.pays("")
	got := resultFile(r.Sandbox, "about") + " " + resultFile(r.Sandbox, "s.json")
	if strings.TrimSpace(got) != `2 command a.md,given.md,s.json {"db": 1}` {
		t.Errorf("got %q", got)
	}
}

func TestAWorkerThatDeclinesStopsItsTargetUntilARetry(t *testing.T) {
	t.Parallel()
	const workflow = `
def analyse(target):
    return ask("scope", "p", ["a.md"], attempts = 3, may_decline = True)
`
	const worker = `echo "$DROVER_ATTEMPT" >>"$SANDBOX/paid"; echo Text >a.md; touch "$DROVER_DECLINE"
[ "$DROVER_ATTEMPT" = 2 ] || printf 'The source is\nencrypted.\n' >"$DROVER_DECLINE"
cp "$DROVER_BRIEFING" "$SANDBOX/briefing"`
	r := reuseRig{Sandbox: drovertest.Scripted(t, workflow, worker, "")}
	r.source = r.Sources("a")[0]
	for _, launches := range []string{"1", ""} {
		target := r.Run("analyse", r.source, "--json").Exits(2).Summary().Targets[0]
		if target.Code != "declined" || target.Reason != "scope declined: The source is encrypted." {
			t.Fatalf("got %+v", target)
		}
		r.paid(launches)
	}
	if briefing := strings.Join(r.Lines("briefing"), " "); !strings.Contains(briefing, "the reason in DECLINED.txt") {
		t.Errorf("the briefing is %s", briefing)
	}
	r.Run("retry", r.source).Exits(0)
	r.pays("2")
}

func TestEveryAgentCanLeaveOutAndDecline(t *testing.T) {
	t.Parallel()
	const workflow = `
def analyse(target):
    files = ask("first", "Assess.", ["a.md"], optional = ["given.md", "left.md"], may_decline = True)
    return ask("second", "Refuse after " + ",".join(files), ["b.md"], attempts = 3, may_decline = True)
`
	for _, cli := range []agenttest.CLI{agenttest.Claude, agenttest.Codex, agenttest.Pi, agenttest.APIOpenAI} {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			mock := agenttest.NewModel(t, func(request agenttest.Request) agenttest.Reply {
				if _, rest, second := strings.Cut(request.Prompt(), "Refuse after "); second {
					return request.Step(agenttest.Write("DECLINED.txt", strings.Fields(rest)[0]), agenttest.Say("No."))
				}
				return request.Step(agenttest.Write("a.md", "A"), agenttest.Write("given.md", "G"), agenttest.Say("Done."))
			})
			s, _ := withAgent(t, cli, mock)
			s.Commit(map[string]string{"methods/m/workflow.star": workflow})
			// The source's files of these names must not pass for the agent's.
			r := reuseRig{Sandbox: s, source: s.Sources("a")[0]}
			r.changeSource("left.md", "Theirs.")
			r.changeSource("DECLINED.txt", "Theirs.")
			target := s.Run("analyse", "--method", "m", r.source, "--json").Exits(2).Summary().Targets[0]
			if target.Code != "declined" || target.Reason != "second declined: a.md,given.md" {
				t.Errorf("got %+v", target)
			}
		})
	}
}
