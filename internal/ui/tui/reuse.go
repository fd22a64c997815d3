package tui

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

const outlookLimits = "The steps are those of the last run. " +
	"Only running the workflow shows whether it asks the same again:\n" +
	"a step is bought too if its inputs come out otherwise, or if its answer fails today's checks."

// writeOutlook shows what a dry run expects of a target's steps.
func writeOutlook(out io.Writer, p palette, steps []model.StepOutlook) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, step := range steps {
		why := p.paint(faint, oneLine(step.Why, longestReason))
		fmt.Fprintf(table, "    %s\t%s\t%s\t%s\n", oneLine(step.Place, 40), oneLine(step.Role, 30), step.Expect, why)
	}
	_ = table.Flush()
}

// writeReused shows a table of the steps that took stored answers.
func writeReused(out io.Writer, steps []model.AnsweredStep) {
	if len(steps) == 0 {
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nREUSED\tROLE\tFROM RUN\tAT REVISION\tSAVED")
	for _, step := range steps {
		saved := "unknown"
		if step.CostUSD != nil {
			saved = usage.Dollars(*step.CostUSD)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.19s\t%s\n",
			step.Place, oneLine(step.Role, 30), oneLine(step.Run, 40), oneLine(step.Revision, 80), saved)
	}
	_ = table.Flush()
}
