// Package wordtest makes small Word files.
package wordtest

import (
	"archive/zip"
	"io"
	"strings"
	"testing"
)

// PageBreak is a paragraph that ends its page.
const PageBreak = `<w:p><w:r><w:br w:type="page"/></w:r></w:p>`

// Paragraph is the markup of one line of text.
func Paragraph(text string) string { return "<w:p><w:r><w:t>" + text + "</w:t></w:r></w:p>" }

// Document is a Word file with that markup as its body, and with footnotes.
func Document(t testing.TB, body string, footnotes ...string) string {
	t.Helper()
	const namespace = ` xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">`
	var file strings.Builder
	archive := zip.NewWriter(&file)
	for _, part := range [][2]string{
		{"word/document.xml", "<w:document" + namespace + "<w:body>" + body + "</w:body></w:document>"},
		{"word/footnotes.xml", "<w:footnotes" + namespace + strings.Join(footnotes, "") + "</w:footnotes>"},
	} {
		content, err := archive.Create(part[0])
		if err != nil {
			t.Fatal(err)
		}
		if _, err := io.WriteString(content, part[1]); err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return file.String()
}
