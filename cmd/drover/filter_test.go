package main

import (
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// encryptedWorkflow quotes the last result, if there is one.
const (
	encryptedWorkflow = `
def analyse(target):
    files = ask("draft", "Do it.", outputs = ["line"])
    before = target.previous.files["report.md"] if target.previous else ""
    return {"report.md": "SECRET " + files["line"] + before, "summary.json": '{"verdict": "SECRET"}'}
`
	rot13 = "tr a-zA-Z n-za-mN-ZA-M"
)

func (r *rig) unlock() {
	r.Git("config", "filter.crypt.clean", rot13)
	r.Git("config", "filter.crypt.smudge", rot13)
}

func (r *rig) encryptResults() {
	r.Write("workspace/.gitattributes", "results/** filter=crypt\n")
	r.Git("add", ".gitattributes")
	r.Git("commit", "-qm", "Encrypt the results")
}

func (r *rig) wantNoPlainResult() {
	r.T.Helper()
	if history := r.Git("log", "-p", "--all", "--", "results"); strings.Contains(history, "SECRET") {
		r.T.Fatalf("plain text was committed:\n%s", history)
	}
}

func (r *rig) wantNoMarks(summary drovertest.Summary) {
	r.T.Helper()
	for _, target := range summary.Targets {
		if len(target.Marks) > 0 {
			r.T.Fatalf("%s is marked %v", target.Identity, target.Marks)
		}
	}
}

func TestEncryptedResultsAreReadBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, encryptedWorkflow, "")
	r.unlock()
	r.encryptResults()
	source := r.folders("a")[0]
	first := r.Run("analyse", source, "--json").Exits(0).Summary()
	r.wantStatuses(r.Run("analyse", source, "--json").Exits(0).Summary(), "current")
	r.wantNoMarks(r.Status())
	r.wantText(r.Run("report", "--format", "csv").Exits(0).Stdout, "verdict", "SECRET")
	r.wantText(r.Run("doctor").Exits(0).Stdout, "through the Git filter crypt")

	r.Write("sources/a/more", "more")
	r.Run("analyse", source).Exits(0)
	report := "workspace/" + string(first.Targets[0].Result) + "/report.md"
	if text := r.Read(report); strings.Count(text, "SECRET a draft") != 2 {
		t.Errorf("the report does not build on the last one:\n%s", text)
	}

	// With its evidence gone, a deleted result comes back from Git.
	r.Run("clean").Exits(0)
	r.Git("rm", "-qr", "results")
	r.Git("commit", "-qm", "Delete")
	r.wantStatuses(r.Run("analyse", source, "--json").Exits(0).Summary(), "integrated")
	r.wantNoPlainResult()

	r.Commit(map[string]string{strings.TrimPrefix(report, "workspace/"): "mine"})
	r.Write("sources/a/more", "yet more")
	r.wantStatuses(r.Run("analyse", source, "--json").Summary(), "stopped/result_edited")
	r.wantStarts("a draft", "a draft")
}

func TestLockedCloneSpendsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, encryptedWorkflow, "")
	r.unlock()
	r.encryptResults()
	sources := r.folders("a", "b")
	r.Run("analyse", sources[0]).Exits(0)
	r.Git("config", "--remove-section", "filter.crypt")
	r.wantText(r.Run("analyse", sources[1]).Exits(1).Stderr, "filter crypt", "unlock")
	r.wantText(r.Run("doctor").Exits(1).Stdout, "filter crypt", "unlock")
	r.wantStatuses(r.Status(), "integrated")
	r.wantText(r.Run("report", "--format", "json").Exits(0).Stdout, "filter crypt", "unlock")
	r.wantText(r.Run("analyse", sources[0], "--no-integrate", "--force", "--json").Stdout, "filter crypt")
	r.wantStarts("a draft")
}

func TestFilterThatComesAfterIntake(t *testing.T) {
	t.Parallel()
	r := newRig(t, encryptedWorkflow, "")
	r.hold("draft")
	controller := r.analyse(1, "a")
	r.awaitStarts(1)
	r.encryptResults()
	r.release("draft")
	r.wantStatuses(controller.Finish().Exits(3).Summary(), "published/integration_refused")
	r.unlock()
	r.wantStatuses(r.Run("resume", "--json").Exits(0).Summary(), "integrated")
	r.wantNoPlainResult()
	r.wantStarts("a draft")
}

func TestPlainResultsUnderAFilterStayCurrent(t *testing.T) {
	t.Parallel()
	r := newRig(t, encryptedWorkflow, "")
	source := r.folders("a")[0]
	r.Run("analyse", source).Exits(0)
	r.unlock()
	r.encryptResults()
	r.wantStatuses(r.Run("analyse", source, "--json").Exits(0).Summary(), "current")
	r.wantText(r.Run("doctor").Exits(1).Stdout, "plain text", "report.md", "--renormalize")

	r.Git("add", "--renormalize", "results")
	r.Git("commit", "-qm", "Encrypt")
	r.wantStatuses(r.Run("analyse", source, "--json").Exits(0).Summary(), "current")
	r.wantNoMarks(r.Status())
	r.Run("doctor").Exits(0)
	r.wantStarts("a draft")
}
