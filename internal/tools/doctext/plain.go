package doctext

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Plain is the text as a worker gets it. A line heads each page and a form feed ends it. What is missing is
// said in its place.
func (t Text) Plain() string {
	if t.Unreadable != "" {
		return fmt.Sprintf("[There is no text: the document %s.]\n", string(t.Unreadable))
	}
	var plain strings.Builder
	for i, page := range t.Pages {
		remark := ""
		switch {
		case page.Scanned:
			remark = ": a scan, whose text is missing here"
		case page.Text == "":
			remark = ": no text"
		case page.Partial:
			remark = ": it may show more, such as pictures"
		}
		fmt.Fprintf(&plain, "[Page %d%s]\n%s\n\f\n", i+1, remark, page.Text)
	}
	return plain.String()
}

// Gap says what the text lacks, in words that follow the file's name; or nothing.
func (t Text) Gap() string {
	const mostListed = 20
	var scanned []string
	for i, page := range t.Pages {
		if page.Scanned {
			scanned = append(scanned, strconv.Itoa(i+1))
		}
	}
	switch {
	case t.Kind == "":
		return ""
	case t.Unreadable != "":
		return string(t.Unreadable) + ", so its text is missing"
	case len(scanned) > 0 && len(scanned) == len(t.Pages):
		return "is a scan with no text"
	case len(scanned) > mostListed:
		return fmt.Sprintf("has %d scanned pages with no text, of %d", len(scanned), len(t.Pages))
	case len(scanned) > 0:
		return "has scanned pages with no text: " + strings.Join(scanned, ", ")
	case !slices.ContainsFunc(t.Pages, Page.hasWords):
		return "has no text that can be read"
	}
	return ""
}

// hasWords is false also of a page whose font has no known letters.
func (p Page) hasWords() bool {
	return strings.ContainsFunc(p.Text, func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) })
}
