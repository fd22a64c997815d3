package tui

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// cells is how many columns of a terminal some unpainted text takes.
func cells(text string) (n int) {
	for _, r := range text {
		n += runeCells(r)
	}
	return n
}

func runeCells(r rune) int {
	if r < 0x300 {
		return 1
	}
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// clip cuts the end off text that takes more than so many columns.
func clip(text string, columns int) string {
	if cells(text) <= columns {
		return text
	}
	used := 1
	for i, r := range text {
		if used += runeCells(r); used > columns {
			text = text[:i]
			break
		}
	}
	if columns < 1 {
		return ""
	}
	return text + "…"
}

// clipStart cuts the start off instead, since identities differ at their ends.
func clipStart(text string, columns int) string {
	backwards := func(text string) string {
		runes := []rune(text)
		slices.Reverse(runes)
		return string(runes)
	}
	return backwards(clip(backwards(text), columns))
}

func padded(text string, columns int) string {
	return text + strings.Repeat(" ", max(0, columns-cells(text)))
}
