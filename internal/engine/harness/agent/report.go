package agent

import "github.com/drover-cli/drover/internal/engine/harness"

// This file lets the built-in worker, which is no CLI, be judged by the same rules.

// Report is the verdict on a launch that ended with the fault.
func (f Fault) Report(ended harness.Ended) harness.Report {
	sum := tally{end: &Ending{Fault: &f, Message: f.Message}}
	return sum.verdict(ended)
}

// Interrupted is the verdict on a launch that began its turn, and never said how that ended.
func Interrupted(ended harness.Ended) harness.Report {
	sum := tally{started: true}
	return sum.verdict(ended)
}
