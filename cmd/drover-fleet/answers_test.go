package main

import (
	"strings"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model"
)

func anotherHostReusesAnswers(t *testing.T, s *server) {
	const twoAsks = `
def analyse(target):
    notes = ask("study", "Study.", outputs = ["report.md"])
    return ask("write", "Write.", outputs = ["report.md"], inputs = {"notes.md": notes["report.md"]})
`
	r := newRig(t, s, twoAsks, counted+reports, "")
	first := r.host("a", 1, "--share-answers")
	list := r.list("x")
	work(r.Sandbox, 0, "1 integrated", "batch", list, "--push")
	r.want("refs with answers", len(r.originRefs("answers")), 1)
	first.kill()

	r.Commit(map[string]string{"methods/m/workflow.star": strings.Replace(twoAsks, "Write.", "Write less.", 1)})
	r.Git("push", "-q")
	r.host("b", 1)
	work(r.Sandbox, 0, "1 integrated", "batch", list)
	r.want("the launches", strings.Join(r.Lines("starts"), ", "), "x a, x a, x b")
}

func answerThatNoChildSawOutlivesItsCancelledRun(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+gated+reports, "")
	a, list := r.host("a", 1), r.list("x")
	r.Run("batch", list, "--detach").Exits(0)
	worker := r.pid("x", "a")
	a.kill()
	for _, child := range a.Processes(job.ChildRole) {
		_ = syscall.Kill(child, syscall.SIGKILL)
		r.Await("the child's end", func() bool { return !alive(child) })
	}
	r.Write("open", "")
	r.Await("the worker's end", func() bool { return !alive(worker) && len(a.Processes("")) == 0 })
	r.Run("cancel", "--all")
	a.start()
	r.Await("the run's end", func() bool { return r.Status().Counts[model.Running] == 0 })

	r.Commit(map[string]string{"methods/m/workflow.star": "# A comment.\n" + oneAsk})
	r.Git("push", "-q")
	work(r.Sandbox, 0, "1 integrated", "batch", list)
	r.wantStarts("x")
}

func roleHasItsOwnProfileOnAHost(t *testing.T, s *server) {
	const cheap = "[profiles.cheap]\nharness = 'command'\ncommand = ['sh', '-c', 'echo cheap >report.md']\n"
	r := newRig(t, s, oneAsk, counted+reports, "[methods.m]\nroles = { work = 'cheap' }\n"+cheap)
	r.host("a", 1)
	done := work(r.Sandbox, 0, "1 integrated", "batch", r.list("x"))
	folder := "workspace/" + string(done.Targets[0].Result)
	r.want("the report", r.Read(folder+"/report.md"), "cheap\n")
	r.wantIn(r.Read(folder+"/provenance.json"), `"profile": "cheap"`)
}
