package doctext

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

const (
	zipMark = "PK\x03\x04"
	// oleMark starts the container in which Word encrypts a file.
	oleMark = "\xd0\xcf\x11\xe0"
)

// wordParts are the parts of a Word file that hold text, less their numbers, in the order in which they are given.
var wordParts = []string{"document", "footnotes", "endnotes", "comments", "header", "footer"}

// readWord gives a Word file's text with its tracked changes accepted. Its pages are those that Word noted when it
// last saved the file, or else those that its author forced. Notes, comments and headers follow on the last.
func readWord(name string, start []byte) ([]Page, error) {
	if bytes.HasPrefix(start, []byte(oleMark)) {
		return nil, Locked
	}
	archive, err := zip.OpenReader(name)
	if err != nil {
		return nil, wordFault(err)
	}
	defer archive.Close()
	var text wordText
	room := uint64(maxMarkup)
	for _, kind := range wordParts {
		parts := slices.DeleteFunc(slices.Clone(archive.File), func(part *zip.File) bool {
			return strings.TrimRight(strings.TrimSuffix(part.Name, ".xml"), "0123456789") != path.Join("word", kind)
		})
		if len(parts) == 0 && kind == "document" {
			return nil, Damaged
		}
		for _, part := range parts {
			// The archive's reader holds a part to its stated size.
			if part.UncompressedSize64 > room {
				return nil, TooLarge
			}
			room -= part.UncompressedSize64
			if err := text.readPart(part); err != nil {
				return nil, wordFault(err)
			}
		}
	}
	return text.finish()
}

// wordFault blames the document for all but a fault of the disk.
func wordFault(err error) error {
	if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk {
		return fmt.Errorf("read the Word file: %w", err)
	}
	return Damaged
}

type wordText struct {
	flow
	// skipped is how deep the reader is in an element that it passes over, and rows in how many tables' rows.
	skipped, rows int
	// inText says that character data is the document's text.
	inText bool
	// raised says that the next text is a superscript, and struck that it is struck through.
	raised, struck bool
	// turned says that a page has ended since the last text, or in this row, whose every cell notes it.
	turned bool
}

func (w *wordText) readPart(part *zip.File) error {
	content, err := part.Open()
	if err != nil {
		return fmt.Errorf("open %s: %w", part.Name, err)
	}
	defer content.Close()
	decoder := xml.NewDecoder(content)
	for w.size <= maxText {
		// Raw tokens need no memory for the elements that are open.
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", part.Name, err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			w.open(token)
		case xml.EndElement:
			w.close(token.Name.Local)
		case xml.CharData:
			if w.inText {
				w.write(string(token))
				w.turned = w.turned && w.rows > 0
			}
		}
	}
	return nil
}

func (w *wordText) open(element xml.StartElement) {
	// A Fallback repeats a text box for older programs, and the others hold what a tracked change took away.
	name := element.Name.Local
	if w.skipped > 0 || slices.Contains([]string{"Fallback", "del", "moveFrom", "pPrChange", "rPrChange"}, name) {
		w.skipped++
		return
	}
	switch name {
	case "t":
		w.inText = true
		if w.raised {
			w.write("^")
		}
		w.markStruck()
	case "tab", "ptab":
		w.write(" ")
	case "noBreakHyphen":
		w.write("-")
	case "br", "cr", "p":
		w.block()
		if attribute(element, "type") == "page" {
			w.endPage()
			w.turned = true
		}
	case "lastRenderedPageBreak":
		if !w.turned {
			w.endPage()
		}
		w.turned = true
	case "tr":
		w.endLine()
		w.rows++
	case "tc":
		w.write(" | ")
	case "vertAlign":
		w.raised = attribute(element, "val") == "superscript"
	case "strike", "dstrike":
		w.struck = w.struck || !slices.Contains([]string{"0", "false", "off"}, attribute(element, "val"))
	case "numId":
		if w.rows == 0 && w.lead == "" && attribute(element, "val") != "0" {
			w.lead = "- "
		}
	case "footnoteReference", "endnoteReference", "commentReference":
		w.write(fmt.Sprintf("[%s %s]", strings.TrimSuffix(name, "Reference"), attribute(element, "id")))
	case "footnote", "endnote", "comment":
		w.lead = fmt.Sprintf("[%s %s] ", name, attribute(element, "id"))
	case "hdr":
		w.lead = "[header] "
	case "ftr":
		w.lead = "[footer] "
	}
}

func (w *wordText) close(name string) {
	if w.skipped > 0 {
		w.skipped--
		return
	}
	switch name {
	case "t":
		w.inText = false
		w.markStruck()
	case "r", "pPr":
		w.raised, w.struck = false, false
	case "p":
		w.block()
		if w.lead == "- " {
			w.lead = ""
		}
	case "tr":
		w.endLine()
		w.rows = max(0, w.rows-1)
		w.turned = false
	}
}

func (w *wordText) markStruck() {
	if w.struck {
		w.write(struckMark)
	}
}

// block starts a line, unless that would break a table's row.
func (w *wordText) block() {
	if w.rows > 0 {
		w.write(" ")
		return
	}
	w.endLine()
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}
