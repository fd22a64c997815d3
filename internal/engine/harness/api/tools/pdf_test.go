package tools

import (
	"os"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/pdftest"
	"github.com/drover-cli/drover/internal/tools/pdftext"
)

// TestMain lets the test binary stand in for the drover that reads a PDF.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != pdftext.Role {
		os.Exit(m.Run())
	}
	if err := pdftext.Main(os.Args[2:], os.Stdout); err != nil {
		os.Exit(1)
	}
}

func TestAPDFIsReadAndSearchedByItsPages(t *testing.T) {
	t.Parallel()
	r := newRig(t, map[string]string{
		"source/a.pdf":   pdftest.Document(pdftest.Text("The start"), pdftest.Text("A caption")+pdftest.Picture),
		"source/cut.pdf": "%PDF-1.4\n",
	})
	read := r.call("read", `{"path": "a.pdf"}`)
	if want := pdfNote + "1\tThe start\n2\tA caption [?]\n"; read.Text != want || read.Failed {
		t.Errorf("the read gave %+v", read)
	}
	if got := r.call("search", `{"path": "a.pdf", "pattern": "capt"}`); got.Text != pdfNote+"a.pdf:2:A caption [?]\n" {
		t.Errorf("the search gave %+v", got)
	}
	if got := r.call("search", `{"pattern": "capt"}`); !strings.Contains(got.Text, "PDFs were left out") {
		t.Errorf("a search of the folder must not seem complete: %+v", got)
	}
	if got := r.call("read", `{"path": "cut.pdf"}`); !got.Failed || !strings.Contains(got.Text, "damaged") {
		t.Errorf("a damaged PDF gave %+v", got)
	}
	record := r.record(read.Looks)
	unchanged := r.holds(record)
	r.put("source/a.pdf", pdftest.Document(pdftest.Text("Another start")))
	if !unchanged || r.holds(record) {
		t.Error("the look must hold just until the PDF changes")
	}
}
