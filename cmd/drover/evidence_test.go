package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
	"github.com/drover-cli/drover/internal/testutil/pdftest"
)

// promptOnly has a method with a prompt, an update and a schema, whose worker notes each prompt before it plays.
func promptOnly(t *testing.T, worker string) reuseRig {
	t.Helper()
	const note = `cat >>"$SANDBOX/prompts"; echo "$DROVER_EVIDENCE" >>"$SANDBOX/starts"`
	s := drovertest.Scripted(t, "", note+"\n"+worker, "")
	s.Git("rm", "-q", "methods/m/workflow.star")
	s.Commit(map[string]string{
		"methods/m/prompt.md": "Where?", "methods/m/update.md": "Revise.", "methods/m/schema.json": `{"type": "object"}`,
	})
	return reuseRig{Sandbox: s, source: s.Sources("a")[0]}
}

func TestAPromptOnlyMethodHasItsEvidenceChecked(t *testing.T) {
	t.Parallel()
	r := promptOnly(t, `
case $DROVER_ATTEMPT in
1) cited=no/such/file.go:9 quote=needle ;;
2) cited=a.go:1 quote=invented ;;
3) cited=a.go:90138 quote=needle ;;
esac
echo "See $cited." >>report.md
echo '{"findings": [{"title": "T", "evidence": {"path": "a.go", "line": 90138, "quote": "'$quote'"}}]}' >summary.json`)
	r.changeSource("a.go", "package a\nvar needle = \"hunter2\"\n")
	target := r.Run("analyse", "--json", r.source).Exits(0).Summary().Targets[0]
	starts := r.Lines("starts")
	if len(starts) != 3 || !strings.Contains(starts[0], "path:line") || len(target.Marks) > 0 {
		t.Errorf("the workers were told %q, and the marks are %v", starts, target.Marks)
	}
	for _, problem := range []string{"report.md cites no/such/file.go:9", `summary.json quotes "invented"`} {
		if !strings.Contains(r.Read("prompts"), problem) {
			t.Errorf("no worker was told that %s", problem)
		}
	}
	got := resultFile(r.Sandbox, "report.md") + resultFile(r.Sandbox, "summary.json")
	if !strings.HasPrefix(got, "See a.go:2.") || !strings.Contains(got, `"line": 2, "quote": "needle"}`) {
		t.Errorf("the result is %s", got)
	}

	// Of the three stored answers, only the one that passes is reused, and it is corrected again.
	r.Commit(map[string]string{"methods/m/update.md": "Revise it."})
	r.Run("analyse", r.source).Exits(0)
	again := resultFile(r.Sandbox, "report.md") + resultFile(r.Sandbox, "summary.json")
	if len(r.Lines("starts")) != 3 || again != got || !r.provenance().Steps[0].Reused {
		t.Errorf("after %d launches the result is %s", len(r.Lines("starts")), again)
	}
}

func TestAnAnswerWithFalseEvidenceIsKeptAndNotPublished(t *testing.T) {
	t.Parallel()
	r := promptOnly(t, `echo 'See README.md#L99.' >report.md; echo {} >summary.json`)
	target := r.Run("analyse", "--json", r.source).Exits(2).Summary().Targets[0]
	if target.Status != model.Stopped || target.Result != "" || len(r.Lines("starts")) != 3 {
		t.Errorf("after %d launches: %+v", len(r.Lines("starts")), target)
	}
	_, folder, _ := strings.Cut(string(target.Reason), "Its last answer is in ")
	if report, err := os.ReadFile(filepath.Join(folder, "report.md")); string(report) != "See README.md#L99.\n" {
		t.Errorf("the reason %q leads to %q, %v", target.Reason, report, err)
	}

	// The same ask without the check publishes it, free.
	r.Commit(map[string]string{"methods/m/workflow.star": `def analyse(target):
    return ask("analyse", read("prompt.md"), ["report.md", "summary.json"], schema = "schema.json")`})
	r.Run("analyse", r.source).Exits(0)
	if report := resultFile(r.Sandbox, "report.md"); !strings.Contains(report, "#L99") || len(r.Lines("starts")) != 3 {
		t.Errorf("after %d launches the report is %q", len(r.Lines("starts")), report)
	}
}

func TestEvidenceInDocumentsIsCorrectedOrMarked(t *testing.T) {
	t.Parallel()
	r := promptOnly(t, `echo Read. >report.md
echo '{"findings": [{"path": "a.pdf", "page": 1, "quote": "Costs rose"}, {"path": "b.pdf", "page": 1, "quote": "x"}]}' \
	>summary.json`)
	r.Write("papers/a.pdf", pdftest.Document(pdftest.Text("A title"), pdftest.Text("Costs rose by a third.")))
	r.Write("papers/b.pdf", "%PDF-1.4\nlocked\n%%EOF\n")
	r.Run("analyse", "--kind", "documents", r.Path("papers")).Exits(0)
	marks := r.Status().Targets[0].Marks
	const want = `unverified: summary.json quotes "x" from b.pdf, page 1, but drover cannot read that document`
	if len(marks) != 2 || !strings.Contains(marks.String(), want) || len(r.Lines("starts")) != 1 {
		t.Errorf("after %d launches the marks are %v", len(r.Lines("starts")), marks)
	}
	if summary := resultFile(r.Sandbox, "summary.json"); !strings.Contains(summary, `"a.pdf", "page": 2`) {
		t.Errorf("the summary is %s", summary)
	}
}

func TestAnAgentCorrectsItsAnswerInPlace(t *testing.T) {
	t.Parallel()
	const wrong, right = "See README.md:99.", "See README.md:1."
	edit := func(request agenttest.Request, from, to string) agenttest.Reply {
		switch request.CLI {
		case agenttest.Pi:
			return agenttest.Tool("edit", fmt.Sprintf(`{"path":"report.md","edits":[{"oldText":%q,"newText":%q}]}`, from, to))
		case agenttest.Codex:
			const patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: report.md\n@@\n-%s\n+%s\n*** End Patch\nEOF"
			return agenttest.Shell(fmt.Sprintf(patch, from, to))
		}
		return agenttest.Tool("Edit", fmt.Sprintf(`{"file_path":"report.md","old_string":%q,"new_string":%q}`, from, to))
	}
	// The first correction spoils both files and then fails.
	script := func(request agenttest.Request) agenttest.Reply {
		prompt, read := request.Prompt(), agenttest.Read("report.md")
		switch len(request.Prompts()) {
		case 1:
			if !strings.Contains(prompt, "path:line") {
				t.Errorf("the form of evidence is not in %s", prompt)
			}
			return request.Step(agenttest.Write("report.md", wrong+"\n"), agenttest.Write("notes.md", "Kept."),
				agenttest.Say("Done."))
		case 2:
			return request.Step(read, edit(request, wrong, "Spoilt."), agenttest.Read("notes.md"),
				agenttest.Write("notes.md", "Spoilt."), agenttest.Fail(agenttest.BadRequest))
		}
		if !strings.Contains(prompt, "README.md:99") || !strings.Contains(prompt, "in place") {
			t.Errorf("the last correction is %s", prompt)
		}
		return request.Step(read, edit(request, wrong, right), agenttest.Say("Done."))
	}
	for _, cli := range append(agenttest.CLIs(), agenttest.API) {
		t.Run(string(cli), func(t *testing.T) {
			s, _ := withAgent(t, cli, agenttest.NewModel(t, script))
			s.Commit(map[string]string{"methods/m/workflow.star": `def analyse(target):
    return ask("finder", "Where?", ["report.md", "notes.md"], evidence = True)`})
			s.Run("analyse", "--method", "m", s.Sources("a")[0]).Exits(0)
			if got := resultFile(s, "report.md") + resultFile(s, "notes.md"); got != right+"\nKept." {
				t.Errorf("the result is %q", got)
			}
		})
	}
}
