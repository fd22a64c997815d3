package tui

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

const ellipsis = "…"

// cells is how many columns of a terminal some text takes.
func cells(text string) int { return ansi.StringWidth(text) }

// clip cuts the end off text that takes more than so many columns.
func clip(text string, columns int) string { return ansi.Truncate(text, columns, ellipsis) }

// clipStart cuts the start off instead, since identities differ at their ends.
func clipStart(text string, columns int) string {
	excess := cells(text) - columns
	if excess <= 0 {
		return text
	}
	clipped := ansi.TruncateLeft(text, excess+cells(ellipsis), ellipsis)
	if cells(clipped) > columns {
		// The cut fell inside a wide character, which the library keeps whole.
		return ansi.TruncateLeft(text, excess+cells(ellipsis)+1, ellipsis)
	}
	return clipped
}

func padded(text string, columns int) string {
	return text + strings.Repeat(" ", max(0, columns-cells(text)))
}
