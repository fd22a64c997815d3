// Package pdftest makes small PDFs.
package pdftest

import (
	"fmt"
	"strings"
)

// Text is the content of a page that shows one line, which must hold no brackets.
func Text(line string) string { return "BT /F1 12 Tf 72 720 Td (" + line + ") Tj ET\n" }

// Picture is content that shows a picture of one dot.
const Picture = "BI /W 1 /H 1 /BPC 8 /CS /G ID x EI\n"

// Scan is content that covers its page with a picture.
var Scan = "q 612 0 0 792 0 0 cm BI /W 17 /H 22 /BPC 8 /CS /G ID " + strings.Repeat("x", 17*22) + " EI Q\n"

// Document is a PDF with a page for each content.
func Document(contents ...string) string {
	objects := []string{"<< /Type /Catalog /Pages 2 0 R >>", "",
		"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>"}
	var kids []string
	for _, content := range contents {
		kids = append(kids, fmt.Sprintf("%d 0 R", len(objects)+1))
		objects = append(objects,
			fmt.Sprintf("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents %d 0 R "+
				"/Resources << /Font << /F1 3 0 R >> >> >>", len(objects)+2),
			fmt.Sprintf("<< /Length %d >>\nstream\n%s\nendstream", len(content), content))
	}
	objects[1] = fmt.Sprintf("<< /Type /Pages /Count %d /Kids [%s] >>", len(kids), strings.Join(kids, " "))
	var body, table strings.Builder
	body.WriteString("%PDF-1.4\n")
	for i, object := range objects {
		fmt.Fprintf(&table, "%010d 00000 n \n", body.Len())
		fmt.Fprintf(&body, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%sxref\n0 %d\n0000000000 65535 f \n%strailer\n<< /Size %[2]d /Root 1 0 R >>\n"+
		"startxref\n%[4]d\n%%%%EOF\n", body.String(), len(objects)+1, table.String(), body.Len())
}
