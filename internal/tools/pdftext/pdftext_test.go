package pdftext

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/pdftest"
)

func TestAPageThatMayShowMoreThanIsReadIsPartial(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.pdf")
	document := pdftest.Document(pdftest.Text("Plain"), pdftest.Text("Caption")+pdftest.Picture, "", pdftest.Text("A\x01"))
	if err := os.WriteFile(path, []byte(document), 0o600); err != nil {
		t.Fatal(err)
	}
	pages, err := Pages(path)
	if err != nil || len(pages) != 4 || strings.TrimSpace(pages[0].Text+pages[1].Text) != "Plain\nCaption" {
		t.Fatalf("got %+v, %v", pages, err)
	}
	for i, page := range pages {
		if page.Partial != (i > 0) {
			t.Errorf("page %d is %+v", i+1, page)
		}
	}
}
