package tui

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/drover-cli/drover/internal/model"
)

const longestCell = 80

// Print writes lines to w, which may be the terminal that the live view is on.
func (p *Progress) Print(w io.Writer, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.live != nil && text != "" && isTerminal(w) {
		p.live.print(strings.TrimSuffix(text, "\n"))
	} else {
		fmt.Fprint(w, text)
	}
}

// Answer formats an agent's text under a heading, for w. The text is indented,
// so that none of it can pass for another heading or for drover's own words.
func Answer(w io.Writer, heading, remark, text string) string {
	var out strings.Builder
	for line := range strings.Lines(Harmless(strings.TrimSpace(text))) {
		out.WriteString(strings.TrimRight("  "+line, " \n") + "\n")
	}
	return fmt.Sprintf("%s\n%s\n", paletteFor(w).heading(heading, remark), &out)
}

// Diff formats unified diffs under a heading, for w.
func Diff(w io.Writer, heading, remark string, diffs []string) string {
	var out strings.Builder
	p := paletteFor(w)
	for _, diff := range diffs {
		for i, line := range strings.Split(strings.TrimSuffix(Harmless(diff), "\n"), "\n") {
			switch {
			case i < 2:
				line = p.paint(bold, line)
			case strings.HasPrefix(line, "+"):
				line = p.paint(green, line)
			case strings.HasPrefix(line, "-"):
				line = p.paint(red, line)
			case strings.HasPrefix(line, "@"):
				line = p.paint(cyan, line)
			}
			out.WriteString(line + "\n")
		}
	}
	return fmt.Sprintf("%s\n%s\n", p.heading(heading, remark), &out)
}

func (p palette) heading(heading, remark string) string {
	if remark != "" {
		remark = "\n" + p.paint(faint, Harmless(remark))
	}
	return p.paint(bold, "== "+Harmless(heading)) + remark
}

// WriteTable aligns rows of text. Long cells are cut, but for those that name their row.
func WriteTable(w io.Writer, rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprint(table, Harmless(row[0]))
		for _, cell := range row[1:] {
			fmt.Fprint(table, "\t", oneLine(cell, longestCell))
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintln(table)
	return flush(table)
}

// WriteSteps says what to type next.
func WriteSteps(w io.Writer, steps []model.Step) { writeSteps(w, paletteFor(w), steps) }
