package tools

import (
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/pdftest"
	"github.com/drover-cli/drover/internal/testutil/wordtest"
)

func TestADocumentIsReadAndSearchedByItsPages(t *testing.T) {
	t.Parallel()
	r := newRig(t, map[string]string{
		"source/a.pdf":   pdftest.Document(pdftest.Text("The start"), pdftest.Text("A caption")+pdftest.Picture),
		"source/cut.pdf": "%PDF-1.4\n",
		"source/a.docx":  wordtest.Document(t, wordtest.Paragraph("One")+wordtest.PageBreak+wordtest.Paragraph("Two")),
	})
	read := r.call("read", `{"path": "a.pdf"}`)
	if want := documentNote + "1\tThe start\n2\tA caption [?]\n"; read.Text != want || read.Failed {
		t.Errorf("the read gave %+v", read)
	}
	found := r.call("search", `{"path": "a.pdf", "pattern": "capt"}`)
	if found.Text != documentNote+"a.pdf:2:A caption [?]\n" {
		t.Errorf("the search gave %+v", found)
	}
	if got := r.call("search", `{"pattern": "capt"}`); !strings.Contains(got.Text, "Word files were left out") {
		t.Errorf("a search of the folder must not seem complete: %+v", got)
	}
	if got := r.call("read", `{"path": "cut.pdf"}`); !got.Failed || !strings.Contains(got.Text, "damaged") {
		t.Errorf("a damaged PDF gave %+v", got)
	}
	if got := r.call("read", `{"path": "a.docx"}`); got.Text != documentNote+"1\tOne\n2\tTwo\n" {
		t.Errorf("a Word file gave %+v", got)
	}
	record := r.record(read.Looks)
	unchanged := r.holds(record)
	r.put("source/a.pdf", pdftest.Document(pdftest.Text("Another start")))
	if !unchanged || r.holds(record) {
		t.Error("the look must hold just until the PDF changes")
	}
}
