package citation

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/tools/pdftext"
)

// Page is one page of a PDF.
type Page = pdftext.Page

// PDFReader returns the pages of a PDF of the source, or none if it cannot be read.
type PDFReader func(ctx context.Context, name string) ([]Page, error)

// pages reads each PDF once for a source, since that takes a process.
func (r *reader) pages(name string) []Page {
	if pages, known := r.pdfs[name]; known || r.readPDF == nil || r.err != nil {
		return pages
	}
	pages, err := r.readPDF(r.ctx, name)
	if err != nil {
		r.fail(fmt.Errorf("read %s: %w", name, err))
		return nil
	}
	slog.Debug("read a PDF", "name", name, "pages", len(pages))
	r.pdfs[name] = pages
	return pages
}

// doubtOfPages says why a quotation that was not found may yet be on its page or the next, or nothing.
// If the PDF has no such page, it may be on any.
func doubtOfPages(pages []Page, number int, quote string) string {
	if number >= 1 && number <= len(pages) {
		if pages[number-1].Partial {
			return "drover cannot read all of that page"
		}
		pages = pages[number-1 : min(number+1, len(pages))]
	} else if slices.ContainsFunc(pages, func(page Page) bool { return page.Partial }) {
		return "drover cannot read all of that PDF"
	}
	var all strings.Builder
	for _, page := range pages {
		all.WriteString(lettersOnly(page.Text))
	}
	// Columns, tables, footnotes and page breaks put a page's words in another order than a reader's.
	for word := range strings.FieldsSeq(quote) {
		if !strings.Contains(all.String(), lettersOnly(word)) {
			return ""
		}
	}
	return "drover finds those words only in another order"
}
