package tools

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/drover-cli/drover/internal/engine/browse"
	"github.com/drover-cli/drover/internal/tools/pdftext"
)

const pdfNote = "[The text of a PDF. Each numbered line is one page. A page that ends in [?] may show more, " +
	"such as pictures.]\n"

// pdfReader keeps the text of the last PDF, which a worker reads a few pages at a time.
type pdfReader struct {
	drover string

	lock       sync.Mutex
	path, text string
}

// show answers a read or a search of the PDF at path, which the page calls name.
func (r *pdfReader) show(ctx context.Context, path, name string, request browse.Request) (browse.Page, error) {
	text, err := r.textOf(ctx, path)
	if err != nil {
		return browse.Page{}, err
	}
	if text == "" {
		return browse.Page{Text: "This PDF is locked or damaged, so its text cannot be read.", Failed: true}, nil
	}
	page, err := browse.ShowText(ctx, name, text, request)
	page.Text = pdfNote + page.Text
	return page, err
}

// textOf has a line for each page, so that a line's number is the page to cite.
func (r *pdfReader) textOf(ctx context.Context, path string) (string, error) {
	r.lock.Lock()
	defer r.lock.Unlock()
	if r.path == path {
		return r.text, nil
	}
	pages, err := pdftext.Read(ctx, r.drover, path)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", path, err)
	}
	var text strings.Builder
	for _, page := range pages {
		text.WriteString(strings.Join(strings.Fields(page.Text), " "))
		if page.Partial {
			text.WriteString(" [?]")
		}
		text.WriteString("\n")
	}
	r.path, r.text = path, text.String()
	return r.text, nil
}
