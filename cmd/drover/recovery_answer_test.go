package main

import (
	"path"
	"sync"
	"testing"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// newWaitingClaude is a rig with the real CLI, whose model answers only after letAnswer.
func newWaitingClaude(t *testing.T) (r *rig, model *agenttest.Model, letAnswer func()) {
	orphaned := make(chan struct{})
	model = agenttest.NewModel(t, func(request agenttest.Request) agenttest.Reply {
		<-orphaned
		return request.Step(agenttest.Write("line", "paid for once\n"), agenttest.Say("Done."))
	})
	letAnswer = sync.OnceFunc(func() { close(orphaned) })
	t.Cleanup(letAnswer)
	user := agenttest.NewUser(t, agenttest.Claude, agenttest.APIKey, model)
	r = &rig{Sandbox: drovertest.New(t)}
	r.Env = append(r.Env, user.Env...)
	r.Commit(map[string]string{
		"drover.toml":             "default_method = \"m\"\ndefault_profile = \"p\"\n" + user.ProfileTOML("p"),
		"methods/m/workflow.star": rigOneStep,
	})
	return r, model, letAnswer
}

// Claude finishes after its keeper has died. Its answer is offered, and
// used only when asked for.
func TestRecoveryUsesTheAnswerInALog(t *testing.T) {
	t.Parallel()
	r, model, letAnswer := newWaitingClaude(t)
	controller := r.analyse(1, "a")
	r.Await("the first request", func() bool { return len(model.Requests()) > 0 })
	r.kill(launch.KeeperRole)
	a := controller.Finish().Exits(3).Summary().Targets[0].Identity
	r.wantText(r.Run("acknowledge", "--use-answer", a).Exits(1).Stderr, "still alive")
	letAnswer()
	r.Await("Claude to exit", func() bool { return len(r.inspect(a).Launches[0].Alive) == 0 })
	r.wantText(r.Run("inspect", a).Exits(0).Stdout, "holds a complete answer", "drover acknowledge --use-answer "+a)
	r.wantStatuses(r.Run("resume", "--json").Exits(3).Summary(), "attention/unsettled_launch")

	paid := len(model.Requests())
	if !r.crashAt(crashSite{point: "before commit acknowledge"}).run("acknowledge", "--use-answer", a) {
		t.Fatal("the point was not reached")
	}
	r.Run("acknowledge", "--use-answer", a).Exits(0)
	target := r.Run("resume", "--json").Exits(0).Summary().Targets[0]
	r.wantText(r.Read(path.Join("workspace", string(target.Result), "report.md")), "paid for once")
	if len(model.Requests()) != paid || target.CostUSD == nil || *target.CostUSD == 0 {
		t.Errorf("the model got %d requests after %d, and the run cost %v", len(model.Requests()), paid, target.Usage)
	}
	r.Run("doctor").Exits(0)
}
