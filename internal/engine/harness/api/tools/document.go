package tools

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/drover-cli/drover/internal/engine/browse"
	"github.com/drover-cli/drover/internal/tools/doctext"
)

const documentNote = "[The text of a document. Each numbered line is one page. " +
	"A page that ends in [?] may show more, such as pictures.]\n"

// documentReader keeps the text of the last document, which a worker reads a few pages at a time.
type documentReader struct {
	lock       sync.Mutex
	path, text string
}

// show answers a read or a search of the document at path, which the page calls name.
func (r *documentReader) show(ctx context.Context, path, name string, request browse.Request) (browse.Page, error) {
	text, err := r.textOf(ctx, path)
	if err != nil {
		return browse.Page{}, err
	}
	if text == "" {
		return browse.Page{Text: "This document is locked, damaged or too large, so it has no text.", Failed: true}, nil
	}
	page, err := browse.ShowText(ctx, name, text, request)
	page.Text = documentNote + page.Text
	return page, err
}

// textOf has a line for each page, so that a line's number is the page to cite.
func (r *documentReader) textOf(ctx context.Context, path string) (string, error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.path == path {
		return r.text, nil
	}
	document, err := doctext.Read(ctx, path)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", path, err)
	}
	var text strings.Builder
	for _, page := range document.Pages {
		text.WriteString(strings.Join(strings.Fields(page.Text), " "))
		if page.Partial {
			text.WriteString(" [?]")
		}
		text.WriteString("\n")
	}
	r.path, r.text = path, text.String()
	return r.text, nil
}
