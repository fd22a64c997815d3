// Package pdftext gets the text of a PDF's pages. A PDF is untrusted and may make its reader loop or
// swell, so it is read in a process of its own.
package pdftext

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"runtime/metrics"
	"strings"
	"time"
	"unicode"

	"github.com/ledongthuc/pdf"
)

// Role is the hidden command of the drover binary that calls Main.
const Role = "__pdf"

// A PDF that takes more than this counts as unreadable.
const (
	maxTime   = 2 * time.Minute
	maxMemory = 1 << 30
	maxText   = 32 << 20
	maxPages  = 100_000
)

// Page is what can be read of one page.
type Page struct {
	Text string `json:"text"`
	// Partial says that it may show more: in a picture, a form, or a font with no known letters.
	Partial bool `json:"partial,omitempty"`
}

// Read has the drover binary read the PDF at path. It returns no pages if that cannot be done.
func Read(ctx context.Context, drover, path string) ([]Page, error) {
	out, err := exec.CommandContext(ctx, drover, Role, path).Output()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if exit, ended := errors.AsType[*exec.ExitError](err); ended {
		slog.Debug("a PDF cannot be read", "path", path, "error", err, "said", string(exit.Stderr))
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("start the reader of PDFs: %w", err)
	}
	var pages []Page
	if err := json.Unmarshal(out, &pages); err != nil {
		return nil, fmt.Errorf("decode the pages of a PDF: %w", err)
	}
	return pages, nil
}

// Main prints the pages of the PDF that its one argument names. It keeps its own limits, and so ends also as an orphan.
func Main(args []string, stdout io.Writer) error {
	if len(args) != 1 {
		return errors.New("usage: drover " + Role + " FILE")
	}
	os.Stdout = os.Stderr // The library prints its complaints.
	go exitPastLimits()
	pages, err := Pages(args[0])
	if err != nil {
		return err
	}
	if err := json.NewEncoder(stdout).Encode(pages); err != nil {
		return fmt.Errorf("print the pages: %w", err)
	}
	return nil
}

func exitPastLimits() {
	started := time.Now()
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	for range time.Tick(50 * time.Millisecond) {
		metrics.Read(memory)
		if time.Since(started) > maxTime || memory[0].Value.Uint64() > maxMemory {
			fmt.Fprintln(os.Stderr, "reading the PDF takes too much time or memory")
			os.Exit(1)
		}
	}
}

// Pages reads a PDF in this process, which it may never leave or end with a panic.
func Pages(path string) ([]Page, error) {
	file, document, err := pdf.Open(path)
	if err != nil {
		return nil, fmt.Errorf("open the PDF: %w", err)
	}
	defer file.Close()
	if document.NumPage() > maxPages {
		return nil, fmt.Errorf("the PDF has more than %d pages", maxPages)
	}
	var pages []Page
	size := 0
	for number := range document.NumPage() {
		page := readPage(document.Page(number + 1))
		pages = append(pages, page)
		size += len(page.Text)
		if size > maxText {
			return nil, fmt.Errorf("the PDF has more than %d MiB of text", maxText>>20)
		}
	}
	return pages, nil
}

func readPage(from pdf.Page) (page Page) {
	// The library panics at what it does not understand.
	defer func() {
		if recover() != nil {
			page.Partial = true
		}
	}()
	text := textOf(from)
	page.Text = strings.ToValidUTF8(text, "\ufffd")
	page.Partial = !strings.ContainsFunc(text, unicode.IsLetter) ||
		strings.ContainsFunc(page.Text, isUnknown) || hasFields(from) || hasOddFont(from) || draws(from)
	return page
}

func isUnknown(c rune) bool {
	return c == unicode.ReplacementChar || unicode.Is(unicode.Co, c) || unicode.IsControl(c) && !unicode.IsSpace(c)
}

// draws reports whether the page shows a picture or an embedded drawing, whose text is not read.
func draws(page pdf.Page) (found bool) {
	pdf.Interpret(page.V.Key("Contents"), func(operands *pdf.Stack, operator string) {
		found = found || operator == "Do" || operator == "BI"
		for operands.Len() > 0 {
			operands.Pop()
		}
	})
	return found
}

// hasFields reports whether the page has form fields or comments.
func hasFields(page pdf.Page) bool {
	annotations := page.V.Key("Annots")
	for i := range annotations.Len() {
		if annotations.Index(i).Key("Subtype").Name() != "Link" {
			return true
		}
	}
	return false
}

// hasOddFont reports whether the page has a font whose codes may pass for other letters than they show.
func hasOddFont(page pdf.Page) bool {
	for _, name := range page.Fonts() {
		font := page.Font(name).V
		kind := font.Key("Subtype").Name()
		mapped := font.Key("ToUnicode").Kind() == pdf.Stream
		isSubset := kind == "TrueType" && font.Key("Encoding").Kind() != pdf.Name
		if kind == "Type3" || !mapped && (kind == "Type0" || isSubset) {
			return true
		}
	}
	return false
}
