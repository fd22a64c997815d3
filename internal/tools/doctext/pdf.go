package doctext

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// A table has this many rows of this many cells. Fewer cells may be columns of prose.
	leastRows, leastCells = 3, 4
	// maxStamp is the most characters that a library's stamp or a page number adds to a scan.
	maxStamp = 200
	// leastScan is the area of a small book's page, in square inches.
	leastScan = 28
)

const rowsHeading = "\n\n[The rows of this page's tables, as they are laid out]\n"

func readPDF(ctx context.Context, path string) ([]Page, error) {
	inOrder, err := pdfPages(ctx, path)
	if err != nil {
		return nil, err
	}
	// Reading order follows columns, and so takes a table's rows apart.
	laidOut, err := pdfPages(ctx, path, "-layout")
	if err != nil {
		return nil, err
	}
	list, err := poppler(ctx, "pdfimages", "-list", path)
	if err != nil {
		return nil, err
	}
	pictured, covered := picturesOf(list)
	pages := make([]Page, len(inOrder))
	for i, text := range inOrder {
		text = strings.TrimSpace(text)
		hasLetters := strings.ContainsFunc(text, unicode.IsLetter)
		page := Page{
			Text:    text,
			Partial: !hasLetters || pictured[i+1] || strings.ContainsRune(text, unicode.ReplacementChar),
			Scanned: pictured[i+1] && text == "" || covered[i+1] && utf8.RuneCountInString(text) <= maxStamp,
		}
		if i < len(laidOut) {
			page.Text += tableRows(laidOut[i])
		}
		pages[i] = page
	}
	return pages, nil
}

func pdfPages(ctx context.Context, path string, options ...string) ([]string, error) {
	out, err := poppler(ctx, "pdftotext", slices.Concat(options, []string{"-enc", "UTF-8", path, "-"})...)
	if err != nil {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(asTyped(out), "\f"), "\f"), nil
}

// asTyped spells glyphs as a search would, and shows where a font's letters are unknown.
func asTyped(text string) string {
	var typed strings.Builder
	for _, c := range text {
		isLigature := c >= 'ﬀ' && c <= 'ﬆ'
		switch {
		case c < utf8.RuneSelf && c >= ' ', unicode.IsSpace(c):
			typed.WriteRune(c)
		case isLigature, unicode.Is(unicode.Radical, c):
			typed.WriteString(norm.NFKC.String(string(c)))
		case unicode.IsControl(c), unicode.Is(unicode.Co, c):
			typed.WriteRune(unicode.ReplacementChar)
		default:
			typed.WriteRune(c)
		}
	}
	return norm.NFC.String(typed.String())
}

// tableRows returns the lines of a laid-out page that have many cells, under a heading; or nothing.
func tableRows(page string) string {
	var rows []string
	for line := range strings.SplitSeq(page, "\n") {
		cells := 0
		for cell := range strings.SplitSeq(line, "  ") {
			if strings.TrimSpace(cell) != "" {
				cells++
			}
		}
		if cells >= leastCells {
			rows = append(rows, line)
		}
	}
	if len(rows) < leastRows {
		return ""
	}
	return rowsHeading + strings.Join(rows, "\n")
}

// picturesOf reads the list of pdfimages, for the pages that have a picture, and those with an upright one
// of a page's size. A wide one is more likely a figure, or the background of a slide.
func picturesOf(list string) (pictured, covered map[int]bool) {
	pictured, covered = map[int]bool{}, map[int]bool{}
	for line := range strings.Lines(list) {
		// The columns are page, num, type, width, height, some more, x-ppi, y-ppi, size and ratio.
		fields := strings.Fields(line)
		if len(fields) < 9 {
			continue
		}
		page, err := strconv.Atoi(fields[0])
		if err != nil {
			continue
		}
		width, height := inches(fields[3], fields[len(fields)-4]), inches(fields[4], fields[len(fields)-3])
		pictured[page] = true
		covered[page] = covered[page] || height > width && width*height >= leastScan
	}
	return pictured, covered
}

// inches is 0 if the size is not known.
func inches(dots, perInch string) float64 {
	length, _ := strconv.ParseFloat(dots, 64)
	density, _ := strconv.ParseFloat(perInch, 64)
	if density <= 0 {
		return 0
	}
	return length / density
}
