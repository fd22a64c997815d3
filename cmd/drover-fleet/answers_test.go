package main

import (
	"strings"
	"testing"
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
