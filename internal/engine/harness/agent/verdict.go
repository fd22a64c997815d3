package agent

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/model/backoff"
)

// signalExits is where the exit codes begin by which a CLI says that a signal ended it.
const signalExits = 128

// verdict classifies the launch.
func (s *tally) verdict(ended harness.Ended) harness.Report {
	if s.end == nil {
		return s.withoutEnding(ended)
	}
	message := harness.Clip(s.end.Message, harness.MaxMessage)
	report := harness.Report{Class: s.end.Class, Reply: s.end.Reply, Message: message}
	if s.end.Fault == nil {
		return report
	}
	fault := *s.end.Fault
	if s.recalled != nil {
		fault.Status = cmp.Or(fault.Status, s.recalled.Status)
		fault.Kinds = slices.Concat(fault.Kinds, s.recalled.Kinds)
	}
	report.Class, report.Cause = Classify(fault)
	if report.Class != harness.Limited && report.Class != harness.Transient {
		return report
	}
	report.ResetAt = resetOf(fault, report.Class, ended)
	if report.Cause == harness.RateLimited && report.ResetAt.Sub(ended.At) > backoff.Last {
		// No rate limit lasts so long.
		report.Class, report.Cause = harness.Limited, ""
	}
	return report
}

func (s *tally) withoutEnding(ended harness.Ended) harness.Report {
	message := harness.HowItEnded(ended)
	if !s.started && ended.ExitCode >= 0 {
		// The CLI refused to begin, which waiting will not change.
		if class, _ := Classify(Fault{Message: message}); class == harness.Rejected {
			return harness.Report{Class: harness.Rejected, Message: message}
		}
		return harness.Report{Class: harness.Spent, Message: message}
	}
	report := harness.Report{Class: harness.Transient, Message: "no final event; " + message}
	if ended.ExitCode >= 0 && ended.ExitCode < signalExits {
		report.Cause = harness.Unknown
	}
	return report
}

// resetOf is when the provider said to come back, or zero.
func resetOf(fault Fault, class harness.Class, ended harness.Ended) time.Time {
	worded := resetIn(fault.Message, ended.At.Local())
	if class == harness.Limited && Mentions(fault.Message, "perday") {
		worded = time.Time{} // Google names the next minute also when the day's quota is used up
	}
	// Pi's events omit the response's headers, so its extension notes them as a command would.
	candidates := []time.Time{harness.ReportedReset(ended.Places), fault.ResetAt, worded}
	if class == harness.Transient && fault.RetryAfter > 0 {
		candidates = append(candidates, ended.At.Add(fault.RetryAfter))
	}
	for _, reset := range candidates {
		if harness.CredibleReset(reset, ended.At) {
			return reset
		}
	}
	return time.Time{}
}
