package harness

import (
	"fmt"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// maxTroubles bounds a report.
const maxTroubles = 100

// account is all that a launch's events and its part of the history add up to.
type account struct {
	thread                    string
	started, replied, entered bool
	// searched says that the model used a tool that needs the overlay.
	searched bool
	end      *ending
	// used sums the requests that were reported one by one; nil if none was.
	used     *usage.Usage
	troubles []string
	omitted  int
}

func (a agent) Judge(ended Ended) (Report, error) {
	intent, _, err := durable.ReadJSON[intent](intentPath(ended.Places))
	if err != nil {
		return Report{}, err
	}
	sum, parse := account{thread: ended.Thread.ID}, a.cli.parser()
	if err = eachLine(ended.Stdout, 0, func(line []byte) { sum.add(parse(line)) }); err != nil {
		return Report{}, err
	}
	// Only the CLI's own history shows whether it kept an interrupted prompt.
	if sum.thread != "" && intent.Home != "" {
		err = eachLine(a.cli.history(intent.Home, sum.thread), intent.Offset, func(line []byte) {
			recalled := a.cli.recall(line)
			sum.entered = sum.entered || recalled.mark == intent.Mark
			sum.add(event{used: recalled.used, troubles: recalled.troubles})
		})
		if err != nil {
			return Report{}, err
		}
	}

	report := sum.verdict(ended)
	report.Entered = sum.entered || report.Class == Answered
	if report.Class == Answered && intent.Hooked && sum.searched && !overlayOf(ended.Places).Worked() {
		report = Report{Class: Rejected, Message: hookFailure}
	}
	// A conversation without our prompt may be half made, so the next launch starts another.
	if report.Thread = ended.Thread; report.Entered {
		report.Thread.ID = sum.thread
	}
	if report.Class == Spent && !report.Entered && ended.Thread.ID != "" && intent.Home != "" &&
		!durable.Exists(a.cli.history(intent.Home, ended.Thread.ID)) {
		// Resuming could only fail again, so whatever comes next begins a new conversation.
		report.Thread, report.Message = Thread{}, "the agent's conversation is gone: "+report.Message
	}
	report.Usage = credible(sum.usage(ended.Thread.Totals))
	report.Thread.Totals = ended.Thread.Totals.Add(report.Usage)
	if sum.end != nil && sum.end.totals != nil {
		report.Thread.Totals = credible(*sum.end.totals)
	}
	if report.Thread.ID == "" {
		report.Thread = Thread{}
	}
	report.Usage = priced(report.Usage, ended.Profile.Prices)
	report.Usage.Notional = intent.Subscription
	if report.Troubles = sum.troubles; sum.omitted > 0 {
		report.Troubles = append(report.Troubles, fmt.Sprintf("and %d more", sum.omitted))
	}
	return report, nil
}

func (s *account) add(e event) {
	if e.thread != "" {
		s.thread = e.thread
	}
	if e.working {
		s.started, s.end = true, nil
	}
	if e.end != nil {
		s.end = e.end
	}
	if e.used != nil {
		s.used = new(orZero(s.used).Add(*e.used))
	}
	s.replied = s.replied || e.replied
	s.searched = s.searched || slices.ContainsFunc(e.calls, needsOverlay)
	kept := min(len(e.troubles), maxTroubles-len(s.troubles))
	s.troubles, s.omitted = append(s.troubles, e.troubles[:kept]...), s.omitted+len(e.troubles)-kept
}

func (s *account) verdict(ended Ended) Report {
	if s.end == nil {
		report := Report{Class: Transient, Message: "no final event; " + howItEnded(ended)}
		if !s.started && ended.ExitCode >= 0 {
			// The CLI refused to begin, which waiting will not change.
			report.Class, report.Message = Spent, howItEnded(ended)
			if classify(0, report.Message) == Rejected {
				report.Class = Rejected
			}
		}
		return report
	}
	report := Report{Class: s.end.class, Reply: s.end.reply, Message: clip(s.end.message, maxMessage)}
	if report.Class == Limited && s.end.resetAt != nil {
		report.ResetAt = s.end.resetAt(ended.At.Local())
	}
	// Pi's events omit the response's headers, so its extension notes a limit as a command would.
	if reset := reportedReset(ended.Places); !reset.IsZero() && (report.Class == Transient || report.Class == Limited) {
		report.Class, report.ResetAt = Limited, reset
	}
	if !credibleReset(report.ResetAt, ended.At) {
		report.ResetAt = time.Time{}
	}
	return report
}

// usage is the launch's own, given the conversation's totals before it.
func (s *account) usage(before usage.Usage) usage.Usage {
	switch {
	case s.end == nil && (s.started || s.entered):
		// The request that was under way may have been paid for.
		return orZero(s.used).Add(usage.Unknown())
	case s.end == nil:
		return usage.Usage{}
	case s.end.used != nil:
		return *s.end.used
	case s.used != nil && (s.end.totals == nil || !s.used.TokensUnknown):
		return *s.used
	case s.end.totals != nil:
		return since(before, *s.end.totals)
	case !s.replied:
		return usage.Usage{} // the first request was refused
	}
	return usage.Unknown()
}

// since is the growth of a running total. One that shrank has started anew.
func since(before, total usage.Usage) usage.Usage {
	if total.InputTokens < before.InputTokens || total.OutputTokens < before.OutputTokens {
		return total
	}
	total.InputTokens -= before.InputTokens
	total.OutputTokens -= before.OutputTokens
	total.CacheReadTokens = max(0, total.CacheReadTokens-before.CacheReadTokens)
	total.CacheWriteTokens = max(0, total.CacheWriteTokens-before.CacheWriteTokens)
	total.KnownUSD = max(0, total.KnownUSD-before.KnownUSD)
	return total
}
