// Package doctext gets the text of a PDF, a Word file or a web page, by page. It is the one reader behind the text
// that workers are given, the built-in worker's tools and the check of quotations. A document is untrusted, so
// the work on each is bounded.
package doctext

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
)

// A document that is past one of these counts as unreadable.
const (
	maxText = 32 << 20
	// maxMarkup bounds a web page, and the XML of a Word file.
	maxMarkup = 128 << 20
)

// Kind is a format that has a reader. It is empty for any other file.
type Kind string

// The kinds.
const (
	PDF  Kind = "PDF"
	Word Kind = "Word"
	HTML Kind = "HTML"
)

// IsBinary reports whether files of this kind have pages and no lines of their own.
func (k Kind) IsBinary() bool { return k == PDF || k == Word }

// probe is how much of a file's start tells its kind.
const probe = 8000

// KindOf tells a file's kind by its start, since a download may have any name.
func KindOf(name string, start []byte) Kind {
	start = start[:min(len(start), probe)]
	extension := strings.ToLower(path.Ext(name))
	begins := func(text string) bool { return bytes.HasPrefix(start, []byte(text)) }
	has := func(text string) bool { return bytes.Contains(start, []byte(text)) }
	switch {
	case begins("%PDF-"), extension == ".pdf" && has("%PDF-"):
		return PDF
	case slices.Contains([]string{".docx", ".docm", ".dotx"}, extension) && (begins(zipMark) || begins(oleMark)),
		begins(zipMark) && (has("word/document") || has("word/_rels/")):
		return Word
	case slices.Contains([]string{".html", ".htm", ".xhtml"}, extension), beginsWebPage(start):
		return HTML
	}
	return ""
}

// Text is what can be read of a document.
type Text struct {
	// Kind is empty, like all the rest, for a file that is no document.
	Kind  Kind
	Pages []Page
	// Unreadable says why there are no pages, in words that follow the file's name.
	Unreadable Unreadable
}

// Page is what can be read of one page.
type Page struct {
	Text string `json:"text"`
	// Partial says that it may show more: in a picture, or in a font with no known letters.
	Partial bool `json:"partial,omitempty"`
	// Scanned says that it is a picture with next to no text.
	Scanned bool `json:"scanned,omitempty"`
}

// Unreadable is a fault of a document, which another try would meet too.
type Unreadable string

// The faults.
const (
	Locked   Unreadable = "needs a password"
	Damaged  Unreadable = "is damaged"
	TooLarge Unreadable = "takes too much time or memory to read"
)

func (u Unreadable) Error() string { return "the document " + string(u) }

// Read reads the file at an absolute path. An error is a fault of this machine, such as ErrNoPoppler.
func Read(ctx context.Context, path string) (Text, error) {
	file, err := os.Open(path)
	if err != nil {
		return Text{}, fmt.Errorf("open the document: %w", err)
	}
	defer file.Close()
	start := make([]byte, probe)
	size, err := file.ReadAt(start, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return Text{}, fmt.Errorf("read the document's start: %w", err)
	}
	text := Text{Kind: KindOf(path, start[:size])}
	switch text.Kind {
	case PDF:
		text.Pages, err = readPDF(ctx, path)
	case Word:
		text.Pages, err = readWord(path, start)
	case HTML:
		text.Pages, err = readHTML(file)
	default:
		return text, nil
	}
	if ctx.Err() != nil {
		return Text{}, context.Cause(ctx)
	}
	if fault, ok := errors.AsType[Unreadable](err); ok {
		return Text{Kind: text.Kind, Unreadable: fault}, nil
	}
	return text, err
}
