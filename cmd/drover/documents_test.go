package main

import (
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
	"github.com/drover-cli/drover/internal/testutil/pdftest"
	"github.com/drover-cli/drover/internal/testutil/wordtest"
)

func TestAWorkerGetsTheTextOfDocumentsAndItsQuotationsHold(t *testing.T) {
	t.Parallel()
	r := promptOnly(t, `cat "$DROVER_SOURCE"/*.txt "$DROVER_BRIEFING" >>"$SANDBOX/seen"
echo 'It says "rent is due monthly" (b.docx, p. 1) and "| Fee | 10^3" (c.html, p. 1).' >report.md
echo '{"findings": [{"path": "a.pdf.2.txt", "page": 1, "quote": "Costs rose"},
	{"path": "c.html", "line": 2, "quote": "# Café fees"}, {"path": "b.docx.txt", "line": 2, "quote": "A lease"}]}' \
	>summary.json`)
	r.Write("papers/a.pdf", pdftest.Document(pdftest.Scan, pdftest.Text("Costs rose by a third.")))
	r.Write("papers/a.pdf.txt", "My own notes.\n")
	r.Write("papers/b.docx", wordtest.Document(t,
		wordtest.Paragraph("A lease")+wordtest.PageBreak+wordtest.Paragraph("The rent is due monthly.")))
	r.Write("papers/c.html", "<html><h1>Caf\xe9 fees</h1><table><tr><td>Fee<td>10<sup>3</sup></table>")
	r.Write("papers/d.pptx", "Slides.")
	r.Run("analyse", "--kind", "documents", r.Path("papers")).Exits(0)

	seen := strings.Join(r.Lines("seen"), "\n")
	for _, want := range []string{
		"[Page 1: a scan", "[Page 2]\nCosts rose by a third.", "My own notes.", "[Page 2]\nThe rent is due monthly.",
		"# Café fees\n| Fee | 10^3", "has its text beside it", "has a number before .txt",
	} {
		if !strings.Contains(seen, want) {
			t.Errorf("the worker did not see %q in %q", want, seen)
		}
	}
	marks := r.Status().Targets[0].Marks
	const gaps = `"a.pdf" has scanned pages with no text: 1. "d.pptx" is in a format`
	if len(marks) != 1 || !strings.HasPrefix(marks[0].Detail, gaps) || len(r.Lines("starts")) != 1 {
		t.Errorf("after %d launches the marks are %v", len(r.Lines("starts")), marks)
	}
	published := resultFile(r.Sandbox, "summary.json") + resultFile(r.Sandbox, "report.md")
	if !strings.Contains(published, `"a.pdf", "page": 2`) || !strings.Contains(published, "(b.docx, p. 2)") {
		t.Errorf("published %s", published)
	}
}

func TestAFolderIsATargetForEachDocument(t *testing.T) {
	t.Parallel()
	r := promptOnly(t, `echo Read. >report.md
echo '{"findings": [{"title": "T", "evidence": {"page": 1, "quote": "Costs rose"}}]}' >summary.json`)
	for _, name := range []string{"a.pdf", "2024/a #1.pdf"} {
		r.Write("papers/"+name, pdftest.Document(pdftest.Text("Costs rose.")))
	}
	r.Write("papers/page.html", "<html><p>Costs rose.")
	for _, clutter := range []string{".DS_Store", "~$b.docx", "__MACOSX/a.pdf", "page_files/a.css", ".git/HEAD"} {
		r.Write("papers/"+clutter, "Clutter.")
	}
	if said := r.Run("batch", r.Path("papers")).Exits(1).Stderr; !strings.Contains(said, "--kind documents") {
		t.Errorf("with no kind it said %s", said)
	}
	for range 2 {
		r.Run("batch", r.Path("papers"), "--kind", "documents").Exits(0)
	}
	targets := r.Status().Targets
	if len(targets) != 3 || len(r.Lines("starts")) != 3 {
		t.Errorf("after %d launches: %+v", len(r.Lines("starts")), targets)
	}
	for _, target := range targets {
		if len(target.Marks) > 0 {
			t.Errorf("%s has the marks %v", target.Identity, target.Marks)
		}
	}
}

func TestNothingIsPaidForALockedDocument(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, `def analyse(target): return ask("r", "Go.", ["report.md"])`, payingWorker, "")
	s.Write("a.docx", "\xd0\xcf\x11\xe0 encrypted")
	result := s.Run("analyse", "--kind", "documents", s.Path("a.docx"), "--json").Exits(2)
	wantEnding(t, result, model.SourceUnavailable, "needs a password")
	if paid := len(s.Lines("paid")); paid != 0 {
		t.Errorf("paid %d times", paid)
	}
}
