package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func (r *rig) changeSource(name string) {
	readme := "sources/" + name + "/README.md"
	r.Write(readme, r.Read(readme)+"More.\n")
	r.GitIn(r.Path("sources/"+name), "add", "README.md")
	r.GitIn(r.Path("sources/"+name), "commit", "-q", "-m", "Move on")
}

func currencyFollowsAnUnpushedBranch(t *testing.T, s *server) {
	r := newRig(t, s, `
def analyse(target):
    draft = ask("work", "go", outputs = ["report.md"])
    before = target.previous.files["report.md"] if target.previous else ""
    return {"report.md": before + draft["report.md"], "odd \"name\" é/x.md": ""}
`, counted+`env | grep TEMPORAL_ >> "$SANDBOX/leaks"`+"\n"+reports, "")
	r.host("a", 2)
	// The host's clone is behind, and differs in a startup file.
	r.Commit(map[string]string{"AGENTS.md": "Be brief.\n"})
	r.Git("push", "-q")
	pushed, list := r.Git("rev-parse", "HEAD"), r.list("x", "y")
	first := work(r.Sandbox, 0, "2 integrated", "batch", list, "--clean").Targets[0]
	r.want("origin's branch", r.GitIn(r.Path("origin.git"), "rev-parse", "main"), pushed)
	r.want("result refs", len(r.originRefs("results")), 0)
	r.want("the server's settings that reached a worker", r.Read("leaks"), "")
	r.Await("the host to clean", func() bool { return r.Status().Targets[0].Worktree == "" })
	runs, _ := filepath.Glob(r.Path("a-state/workspaces/*/runs/" + string(first.Run)))
	r.want("folders of the cleaned run", len(runs), 0)
	work(r.Sandbox, 0, "2 current", "batch", list)

	r.changeSource("x")
	work(r.Sandbox, 0, "1 current, 1 integrated", "batch", list)
	report := filepath.Join(string(first.Result), "report.md")
	r.want("the report", r.Read("workspace/"+report), "x by a\nx by a\n")

	r.changeSource("x")
	r.Write("workspace/"+report, "mine\n")
	r.want("cause", work(r.Sandbox, 2, "1 current, 1 stopped", "batch", list).Targets[0].Code, model.ResultEdited)
	r.wantStarts("x", "x", "y")
	r.Git("checkout", "--", ".")
	r.Run("retry", "x").Exits(0)
	work(r.Sandbox, 0, "1 current, 1 integrated", "resume", "--push")
	r.want("refs left on origin", strings.Join(r.originRefs(""), " "), "refs/drover/fleet")
	work(r.clone("fresh"), 0, "2 current", "batch", list)
	r.wantStarts("x", "x", "x", "y")
}

func unpushedWorkStaysInItsClone(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+reports, "")
	r.host("a", 3)
	alone := *r.Sandbox
	alone.Drover = drovertest.Binary(t)
	made := work(&alone, 0, "2 integrated", "batch", r.list("x", "y")).Targets
	edited := string(made[1].Result) + "/report.md"
	r.Commit(map[string]string{edited: "my remarks\n", "results/m/notes.md": "my notes\n"})
	unpushedReport := "HEAD:" + string(made[0].Result) + "/report.md"
	private := strings.Fields(r.Git("rev-parse", unpushedReport, "HEAD:"+edited, "HEAD:results/m/notes.md"))

	list := r.list("x", "y", "z")
	work(r.Sandbox, 0, "2 current, 1 integrated", "batch", list)
	r.changeSource("x")
	r.want("cause", work(r.Sandbox, 2, "2 current, 1 stopped", "batch", list).Targets[0].Code, model.ResultUnpushed)
	work(r.Sandbox, 0, "1 integrated", "analyse", r.locator("y"), "--force")
	r.wantStarts("x", "y", "y", "z")
	onOrigin := r.GitIn(r.Path("origin.git"), "cat-file", "--batch-all-objects", "--batch-check")
	for _, blob := range private {
		r.want("origin has "+r.Git("cat-file", "blob", blob), strings.Contains(onOrigin, blob), false)
	}

	r.Git("push", "-q")
	r.Run("retry", "x").Exits(0)
	work(r.Sandbox, 0, "1 integrated", "resume", "--target", "x")
}

func sameTargetFromTwoClonesRunsOnce(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+gated+reports, "")
	r.host("a", 2)
	during, after := r.clone("during"), r.clone("after")
	first := r.Start("batch", r.list("x"), "--json")
	r.pid("x", "a")
	second := during.Start("batch", r.list("x", "y"), "--json")
	r.pid("y", "a")
	r.Write("open", "")
	path := string(finished(r.Sandbox, first, 0, "1 integrated").Targets[0].Result)
	finished(during, second, 0, "2 integrated")
	// No clone has pushed its branch, and a third still pays nothing.
	work(after, 0, "2 integrated", "batch", r.list("x", "y"))
	r.wantStarts("x", "y")
	r.want("result commits", commits(r.Sandbox), 1)
	r.want("the second clone's result", during.Git("rev-parse", "HEAD:"+path), r.Git("rev-parse", "HEAD:"+path))
	r.want("the third clone's result", after.Git("rev-parse", "HEAD:"+path), r.Git("rev-parse", "HEAD:"+path))
}

func resultThatIsCurrentElsewhereStillReachesItsSubmitter(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+gated+reports, "")
	r.host("a", 1)
	list, other := r.list("x"), r.clone("other")
	submitter := r.Start("batch", list)
	r.pid("x", "a")
	kill(submitter)
	r.Write("open", "")
	work(other, 0, "1 integrated", "batch", list)
	work(other, 0, "1 current", "batch", list)
	work(r.Sandbox, 0, "1 integrated", "resume")
	r.want("result commits", commits(r.Sandbox), 1)
	work(other, 0, "1 current", "status")
	r.wantStarts("x")
}

func withheldAndRefusedResultsAreKept(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+reports, "")
	r.host("a", 2)
	list := r.list("x", "y")
	withheld := work(r.Sandbox, 0, "2 published", "batch", list, "--no-integrate")
	r.want("result refs", len(r.originRefs("results")), 2)
	r.want("result commits", commits(r.Sandbox), 0)

	obstacle := "workspace/" + string(withheld.Targets[0].Result) + "/report.md"
	r.Write(obstacle, "mine\n")
	refused := work(r.Sandbox, 3, "1 published, 1 integrated", "batch", list)
	r.want("cause", refused.Targets[0].Code, model.IntegrationRefused)
	r.wantIn(r.Run("status").Stdout, "uncommitted changes", "then run `resume`", "drover-fleet integrate")
	r.want("the user's file", r.Read(obstacle), "mine\n")
	r.remove(obstacle)

	// A submitter that dies after the commit, and before the fleet has heard of it, makes no second one.
	r.dieAt("after move branch", "resume")
	r.want("result commits", commits(r.Sandbox), 2)
	work(r.Sandbox, 0, "2 integrated", "resume")
	r.want("result commits", commits(r.Sandbox), 2)
	r.want("result refs", len(r.originRefs("results")), 0)
	r.wantStarts("x", "y")
}

// dieAt runs a command that is killed at a crash point.
func (r *rig) dieAt(point string, args ...string) {
	r.T.Helper()
	dying := r.Command(args...)
	dying.Env = append(dying.Env, "DROVER_CRASH_AT="+point, "DROVER_CRASH_DIR="+r.T.TempDir())
	if out, _ := dying.CombinedOutput(); dying.ProcessState.Exited() {
		r.T.Fatalf("%v did not die at %q:\n%s", args, point, out)
	}
}

func listHalfSentIsFinishedByResume(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+reports, "")
	r.host("a", 3)
	r.dieAt("before submit", "batch", r.list("x", "y", "z"))
	work(r.Sandbox, 0, "3 integrated", "resume")
	work(r.Sandbox, 0, "3 integrated", "resume")
	r.wantStarts("x", "y", "z")

	r.Git("tag", "whole")

	// Results whose commits have left the branch are committed again.
	r.Git("reset", "-q", "--hard", "HEAD~2")
	work(r.Sandbox, 0, "2 published, 1 integrated", "status")
	work(r.Sandbox, 0, "3 integrated", "resume")
	r.Git("diff", "--quiet", "whole", "HEAD")

	// One that its owner removed, and one that lacks a file, come back when they are typed again.
	targets := r.Status().Targets
	r.Git("rm", "-qr", string(targets[0].Result), string(targets[1].Result)+"/report.md")
	r.Git("commit", "-qm", "Drop a result")
	shown := work(r.Sandbox, 0, "1 published, 2 integrated", "resume").Targets
	r.want("cause", shown[0].Code, model.ResultDeleted)
	r.want("marks", shown[1].Marks.String(), "damaged: it lacks report.md")
	work(r.Sandbox, 0, "1 current, 2 integrated", "batch", r.list("x", "y", "z"))
	r.Git("diff", "--quiet", "whole", "HEAD")
	r.wantStarts("x", "y", "z")

	// --force after a reset makes a new result, also in place of one that --force had made.
	work(r.Sandbox, 0, "1 integrated", "batch", r.list("x"), "--force")
	r.Git("reset", "-q", "--hard", "HEAD~1")
	work(r.Sandbox, 0, "1 integrated", "batch", r.list("x"), "--force")
	r.wantStarts("x", "x", "x", "y", "z")
}

func unpushableResultWaitsOnItsHost(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+gated+reports, "")
	r.host("a", 1)
	submitter := r.Start("batch", r.list("x"), "--json")
	r.pid("x", "a")
	r.Write("origin.git/hooks/pre-receive", "#!/bin/sh\necho read only today; exit 1\n")
	r.Write("open", "")
	waiting := finished(r.Sandbox, submitter, 3, "1 pending")
	r.wantIn(string(waiting.Paused), "could not push", "read only today")
	r.remove("origin.git/hooks/pre-receive")
	done := work(r.Sandbox, 0, "1 integrated", "resume")
	r.want("the result is there", durable.Exists(r.Path("workspace/"+string(done.Targets[0].Result))), true)
	r.wantStarts("x")
}

func filteredResultNeverReachesOrigin(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+gated+reports, "")
	r.host("a", 1)
	submitter := r.Start("batch", r.list("x"), "--json")
	r.pid("x", "a")
	r.Commit(map[string]string{".gitattributes": "results/** filter=crypt\n"})
	r.Git("push", "-q")
	r.Write("open", "")
	waiting := finished(r.Sandbox, submitter, 3, "1 pending")
	r.wantIn(string(waiting.Paused), "could not push", "filter crypt")
	r.want("results on origin", len(r.originRefs("results")), 0)
	r.wantIn(r.Run("batch", r.list("y")).Exits(1).Stderr, "filter crypt", "plain text")

	r.Commit(map[string]string{".gitattributes": "results/** filter=lfs\n"})
	r.Git("push", "-q")
	work(r.Sandbox, 0, "1 integrated", "resume")
	r.wantStarts("x")
}
