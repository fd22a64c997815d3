package citation

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model/finding"
	"github.com/drover-cli/drover/internal/tools/doctext"
)

// Page is one page of a document.
type Page = doctext.Page

// DocumentReader returns the pages of a document of the source, or none if it cannot be read.
type DocumentReader func(ctx context.Context, name string) ([]Page, error)

// pages reads each document once for a source, since that is slow.
func (r *reader) pages(name string) []Page {
	if pages, known := r.documents[name]; known || r.readDocument == nil || r.err != nil {
		return pages
	}
	pages, err := r.readDocument(r.ctx, name)
	if err != nil {
		r.fail(fmt.Errorf("read %s: %w", name, err))
		return nil
	}
	slog.Debug("read a document", "name", name, "pages", len(pages))
	r.documents[name] = pages
	return pages
}

// WithTexts names the document of each text that workers were given beside one.
func (s *Source) WithTexts(originals map[string]string) *Source {
	s.originals = originals
	return s
}

// original returns the document, for evidence that gives a page of its text: a result's reader has only the document.
func (r *reader) original(name string, e finding.Evidence) string {
	if document := r.originals[name]; e.Line == 0 && r.isFile(document) {
		return document
	}
	return name
}

// searchShown looks in a web page's text as workers are given it, which has one page and none of the file's lines.
func (r *reader) searchShown(name string, e finding.Evidence) (_ search, found bool) {
	pages := r.pages(name)
	if len(pages) == 0 {
		return search{}, false
	}
	key := name + "\x00shown"
	if r.texts[key] == nil {
		r.texts[key] = []*text{newText([]string{pages[0].Text}, withoutSpace)}
		r.held += len(pages[0].Text)
	}
	s := search{cited: span{e.Page, e.Page}, found: r.texts[key][0].find(e.Quote), byPage: true}
	return s, len(s.found) > 0
}

// doubtOfPages says why a quotation that was not found may yet be on its page or the next, or nothing.
// If the document has no such page, it may be on any.
func doubtOfPages(pages []Page, number int, quote string) string {
	if number >= 1 && number <= len(pages) {
		if pages[number-1].Partial {
			return "drover cannot read all of that page"
		}
		pages = pages[number-1 : min(number+1, len(pages))]
	} else if slices.ContainsFunc(pages, func(page Page) bool { return page.Partial }) {
		return "drover cannot read all of that document"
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
