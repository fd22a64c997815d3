package worker

import (
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

func lastWrite(name string) agenttest.Reply {
	return agenttest.Tool("write", `{"path": "`+name+`", "content": "text", "done": true}`)
}

func TestALastWriteEndsTheTurnOnlyIfNothingIsLeft(t *testing.T) {
	t.Parallel()
	failing := agenttest.Tool("edit", `{"path": "a", "old": "absent", "new": ""}`)
	for name, c := range map[string]struct {
		vars     []string
		reply    agenttest.Reply
		requests int
	}{
		"all is written":    {[]string{"DROVER_OUTPUTS=a\nb"}, agenttest.Together(lastWrite("a"), lastWrite("b")), 1},
		"it is not marked":  {[]string{"DROVER_OUTPUTS=a"}, agenttest.Write("a", "draft"), 2},
		"a file is missing": {[]string{"DROVER_OUTPUTS=a\nb"}, lastWrite("a"), 2},
		"an edit failed":    {[]string{"DROVER_OUTPUTS=a"}, agenttest.Together(lastWrite("a"), failing), 2},
		"a read is unseen":  {[]string{"DROVER_OUTPUTS=a"}, agenttest.Together(lastWrite("a"), agenttest.Read("a")), 2},
		"its reply is read": {[]string{"DROVER_OUTPUTS=a", "DROVER_AGENT=lead"}, lastWrite("a"), 2},
		"no file is wanted": {nil, lastWrite("a"), 2},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, agenttest.API, agenttest.Steps(c.reply, agenttest.Say("Done.")))
			r.Vars = c.vars
			r.launch("Go.", harness.Answered)
			if got := len(r.model.Requests()); got != c.requests || r.read("out/a") == "" {
				t.Errorf("it took %d requests, want %d, and wrote %q", got, c.requests, r.read("out/a"))
			}
		})
	}
}

func TestACorrectionFollowsATurnThatAWriteEnded(t *testing.T) {
	onBothAPIs(t, agenttest.Steps(lastWrite("a")), func(r *rig) {
		r.Vars = []string{"DROVER_OUTPUTS=a"}
		r.launch("Go.", harness.Answered)
		r.launch("Again.", harness.Answered)
		if last := r.model.Last(); len(r.model.Requests()) != 2 || len(last.Prompts()) != 2 || r.read("out/a") != "text" {
			r.Errorf("after %d requests the conversation is %v", len(r.model.Requests()), last.History)
		}
	})
}
