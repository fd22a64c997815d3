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
	if err != nil || len(pages) != 4 || spaced(pages[0].Text+pages[1].Text) != "Plain Caption" {
		t.Fatalf("got %+v, %v", pages, err)
	}
	for i, page := range pages {
		if page.Partial != (i > 0) {
			t.Errorf("page %d is %+v", i+1, page)
		}
	}
}

func spaced(text string) string { return strings.Join(strings.Fields(text), " ") }

func TestWordsAreApartHoweverTheyArePlaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.pdf")
	document := pdftest.Document(
		"BT /F1 12 Tf [(Tw) 80 (o) -333 (wor) -28 (ds)] TJ 0 -14 Td (below) Tj 40 0 Td (it) Tj ET",
		"BT /F1 12 Tf (B) Tj 7 0 Td (y) Tj 7 0 Td ( ) Tj 3 0 Td (1) Tj 1 0 0 1 0 50 Tm (2) Tj ET")
	if err := os.WriteFile(path, []byte(document), 0o600); err != nil {
		t.Fatal(err)
	}
	pages, err := Pages(path)
	if err != nil || spaced(pages[0].Text) != "Two words below it" || spaced(pages[1].Text) != "By 1 2" {
		t.Errorf("got %+v, %v", pages, err)
	}
}
