package citation

import (
	"slices"
	"strings"
)

// lineHeader matches the title of a column of line numbers. "Lines" is as often a file's length.
var lineHeader = compile(`(?i)^[ *]*line(?:\(s\)| no\.?| numbers?| #)?[ *]*$`)

// lineCells returns the offset of the bar that opens each cell in the Markdown tables' columns of line numbers.
func lineCells(text string) map[int]bool {
	bars := map[int]bool{}
	column, offset := -1, 0
	inTable := false
	for line := range strings.Lines(text) {
		isRow := strings.HasPrefix(strings.TrimSpace(line), "|")
		switch {
		case isRow && !inTable:
			column = slices.IndexFunc(strings.Split(line, "|"), lineHeader().MatchString)
		case isRow && column > 0:
			if cells := strings.SplitAfterN(line, "|", column+1); len(cells) > column {
				bars[offset+len(line)-len(cells[column])-1] = true
			}
		}
		inTable = isRow
		offset += len(line)
	}
	return bars
}
