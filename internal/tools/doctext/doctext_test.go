package doctext

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/pdftest"
	"github.com/drover-cli/drover/internal/testutil/wordtest"
)

func saved(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, name, content string) Text {
	t.Helper()
	text, err := Read(t.Context(), saved(t, name, content))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func at(x, y int, text string) string {
	return fmt.Sprintf("BT /F1 12 Tf %d %d Td (%s) Tj ET\n", x, y, text)
}

func TestAPDFsTextSaysWhatItLacks(t *testing.T) {
	text := read(t, "download", pdftest.Document(pdftest.Text("Plain"), pdftest.Text("Caption")+pdftest.Picture, "",
		pdftest.Scan, pdftest.Scan+pdftest.Text("Library copy"), pdftest.Text("No\fpage"), pdftest.Text("Last")))
	const want = "[Page 1]\nPlain\n\f\n[Page 2: it may show more, such as pictures]\nCaption\n\f\n" +
		"[Page 3: no text]\n\n\f\n[Page 4: a scan, whose text is missing here]\n\n\f\n" +
		"[Page 5: a scan, whose text is missing here]\nLibrary copy\n\f\n"
	if got := text.Plain(); !strings.HasPrefix(got, want) || !strings.HasSuffix(got, "[Page 7]\nLast\n\f\n") {
		t.Errorf("got %q", got)
	}
	if gap := text.Gap(); gap != "has scanned pages with no text: 4, 5" {
		t.Errorf("the gap is %q", gap)
	}
}

func TestColumnsAreReadInTurnAndTablesByRow(t *testing.T) {
	columns := at(72, 700, "The left column goes on to a sec-") + at(330, 700, "The right column comes after") +
		at(72, 686, "ond line, and then on to a third") + at(330, 686, "the left one has come to its") +
		at(72, 672, "line, at which it comes to an end.") + at(330, 672, "end, as in any other paper.")
	table := ""
	for row := range 3 {
		for column, name := range []string{"a", "b", "c", "d"} {
			table += at(72+100*column, 700-14*row, fmt.Sprint(name, row))
		}
	}
	pages := read(t, "a.pdf", pdftest.Document(columns, table)).Pages
	spaced := func(page Page) string { return strings.Join(strings.Fields(page.Text), " ") }
	const want = "The left column goes on to a second line, and then on to a third line, at which it comes to an end. " +
		"The right column comes after the left one has come to its end, as in any other paper."
	if spaced(pages[0]) != want || !strings.HasSuffix(spaced(pages[1]), "a0 b0 c0 d0 a1 b1 c1 d1 a2 b2 c2 d2") {
		t.Errorf("got %+v", pages)
	}
}

func TestGlyphsAreSpeltAsTheyAreTyped(t *testing.T) {
	if got := asTyped("eﬃcient \u2f47本 e\u0301 x² \x01\ue000"); got != "efficient 日本 é x² \ufffd\ufffd" {
		t.Errorf("got %q", got)
	}
}

func TestAFaultOfTheMachineIsNotTheDocuments(t *testing.T) {
	document := saved(t, "a.pdf", pdftest.Document(pdftest.Text("Plain")))
	t.Setenv("PATH", t.TempDir())
	if _, err := Read(t.Context(), document); !errors.Is(err, ErrNoPoppler) {
		t.Errorf("with no Poppler: %v", err)
	}
	for script, want := range map[string]Unreadable{
		"kill -KILL $$": "", "exit 127": "", "kill -XCPU $$": TooLarge, "kill -SEGV $$": Damaged,
		"echo Command Line Error: Incorrect password >&2; exit 1": Locked,
	} {
		t.Setenv("PATH", filepath.Dir(saved(t, "pdftotext", "#!/bin/sh\n"+script)))
		text, err := Read(t.Context(), document)
		if text.Unreadable != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %+v, %v", script, text, err)
		}
	}
}

func TestAWordFileIsReadAsItShows(t *testing.T) {
	const turn = "<w:r><w:lastRenderedPageBreak/></w:r>"
	cell := func(text string) string {
		return "<w:tc><w:p>" + turn + "</w:p>" + wordtest.Paragraph(text) + "</w:tc>"
	}
	body := `<w:p><w:r><w:t>Pay</w:t></w:r><w:r><w:t>ment</w:t><w:tab/></w:r>` +
		`<w:del><w:r><w:delText>never</w:delText></w:r></w:del><w:ins><w:r><w:t>of 10</w:t></w:r></w:ins>` +
		`<w:r><w:rPr><w:vertAlign w:val="superscript"/></w:rPr><w:t>3</w:t></w:r>` +
		`<w:r><w:instrText>PAGE</w:instrText><w:footnoteReference w:id="2"/></w:r></w:p>` + wordtest.PageBreak +
		`<w:p><w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr>` + turn + `<w:r><w:t>An item</w:t></w:r></w:p>` +
		`<w:p><w:r><w:rPr><w:strike/></w:rPr><w:t>Void</w:t></w:r></w:p>` +
		"<mc:Fallback>" + wordtest.Paragraph("Again") + "</mc:Fallback>" +
		"<w:tbl><w:tr>" + cell("a") + cell("b &amp; c") + "</w:tr></w:tbl>"
	file := wordtest.Document(t, body,
		`<w:footnote w:id="0"><w:p/></w:footnote>`, `<w:footnote w:id="2">`+wordtest.Paragraph("In euros.")+`</w:footnote>`)
	const want = "[Page 1]\nPayment of 10^3[footnote 2]\n\f\n[Page 2]\n- An item\n~~Void~~\n\f\n" +
		"[Page 3]\na | b & c\n[footnote 2] In euros.\n\f\n"
	if got := read(t, "download", file).Plain(); got != want {
		t.Errorf("got %q", got)
	}
}

func TestAWebPageIsReadAsItShows(t *testing.T) {
	for page, want := range map[string]string{
		"<title>T</title><style>p{}</style><script>'<p>'</script><h2>Costs</h2>":  "T\n## Costs",
		"ro<b>se</b>\n &amp; fell<br><del>9</del> 10<sup>3</sup>":                 "rose & fell\n~~9~~ 10^3",
		"<ul><li><p>One<li>Two</ul><table><tr><td><p>a<td>b<tr><td><td>d</table>": "- One\n- Two\n| a | b\n| | d",
		"<pre>\nif a:\n  b</pre><script/>End&#12;here":                            "if a:\n  b\nEnd here",
		"<meta charset=shift_jis>\x93\xfa\x96\x7b":                                "日本",
		"caf\xe9":                          "café",
		"\xff\xfe<\x00p\x00>\x00\xe9\x00":  "é",
		strings.Repeat(" ", 2000) + "café": "café",
		strings.Repeat("word ", 81):        strings.Repeat("word ", 79) + "word\nword",
	} {
		if got := read(t, "a.HTM", page).Pages; len(got) != 1 || got[0].Text != want {
			t.Errorf("%q gave %+v", page, got)
		}
	}
}

func TestWhatCannotBeReadIsAGap(t *testing.T) {
	for _, test := range []struct{ name, content, gap string }{
		{"a.pdf", pdftest.Document(pdftest.Scan), "is a scan with no text"},
		{"a.pdf", pdftest.Document(""), "has no text that can be read"},
		{"a.pdf", "%PDF-1.4\n%%EOF\n", "is damaged, so its text is missing"},
		{"a.docx", zipMark, "is damaged, so its text is missing"},
		{"a.docx", oleMark, "needs a password, so its text is missing"},
		{"a.docx", wordtest.Document(t, ""), "has no text that can be read"},
		{"page", "<!DOCTYPE html><script>go()</script>", "has no text that can be read"},
		{"a.md", "<p></p>", ""},
	} {
		if gap := read(t, test.name, test.content).Gap(); gap != test.gap {
			t.Errorf("%s, %.20q: got %q", test.name, test.content, gap)
		}
	}
}
