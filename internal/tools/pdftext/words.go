package pdftext

import (
	"strings"
	"unicode/utf8"

	"github.com/ledongthuc/pdf"
)

// wordGap is the least space between two words, in thousandths of the font's size. Kerning is narrower.
const wordGap = 150

// words collects a page's text in the order in which it is drawn. The library's plain text runs the words
// together where a PDF has no space characters and only moves on, as TeX's do.
type words struct {
	text  strings.Builder
	fonts map[string]*pdf.Font
	font  *pdf.Font
	// last is the number of characters that were drawn last, and height where the text matrix was last set.
	last   int
	height float64
}

// textOf may panic, as the library does.
func textOf(page pdf.Page) string {
	if page.V.Key("Contents").IsNull() {
		return ""
	}
	w := words{fonts: map[string]*pdf.Font{}}
	for _, name := range page.Fonts() {
		w.fonts[name] = new(page.Font(name))
	}
	pdf.Interpret(page.V.Key("Contents"), func(stack *pdf.Stack, operator string) {
		// They are in reverse order, and most operators need only the last.
		var operands []pdf.Value
		for stack.Len() > 0 {
			operands = append(operands, stack.Pop())
		}
		w.apply(operator, operands)
	})
	return w.text.String()
}

func (w *words) apply(operator string, operands []pdf.Value) {
	switch operator {
	case "BT", "T*":
		w.text.WriteString("\n")
	case "Tf":
		w.font = w.fonts[operands[1].Name()]
	case "Td", "TD":
		w.move(operands[0].Float64() != 0)
	case "Tm":
		w.move(operands[0].Float64() != w.height)
		w.height = operands[0].Float64()
	case "'", `"`:
		w.text.WriteString("\n")
		w.show(operands[0])
	case "Tj":
		w.show(operands[0])
	case "TJ":
		for i := range operands[0].Len() {
			part := operands[0].Index(i)
			if part.Kind() == pdf.String {
				w.show(part)
			} else if part.Float64() <= -wordGap {
				w.text.WriteString(" ")
			}
		}
	}
}

// move ends a word, unless the PDF places each character by itself.
func (w *words) move(toAnotherLine bool) {
	if toAnotherLine || w.last > 1 {
		w.text.WriteString(" ")
	}
}

func (w *words) show(value pdf.Value) {
	text := value.RawString()
	if w.font != nil {
		text = w.font.Encoder().Decode(text)
	}
	w.last = utf8.RuneCountInString(text)
	w.text.WriteString(text)
}
