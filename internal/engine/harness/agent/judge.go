package agent

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// maxTroubles bounds a report.
const maxTroubles = 100

// tally is all that a launch's events and its part of the history add up to.
type tally struct {
	thread                    string
	started, replied, entered bool
	// searched says that the model used a tool that needs the overlay.
	searched bool
	overage  bool
	end      *Ending
	// recalled is the provider's error as the history has it.
	recalled *Fault
	// used sums the requests that were reported one by one; nil if none was.
	used     *usage.Usage
	troubles []string
	omitted  int
}

// Judge adds up the launch's events and its part of the CLI's own history.
func (h Harness) Judge(ended harness.Ended) (harness.Report, error) {
	recorded, _, err := durable.ReadJSON[Intent](intentPath(ended.Places))
	if err != nil {
		return harness.Report{}, fmt.Errorf("read how %s was launched: %w", h.Name(), err)
	}
	sum, err := h.tally(ended, recorded)
	if err != nil {
		return harness.Report{}, err
	}

	report := sum.verdict(ended)
	report.Replied = sum.replied
	// A relaunch would meet any other budget again, and one that stops before a reply would never end.
	if report.Class == harness.Capped && (!recorded.Budgeted || !sum.replied) {
		report.Class = harness.Spent
	}
	report.Entered = sum.entered || report.Class == harness.Answered
	if report.Class == harness.Answered && recorded.Hooked && sum.searched && !OverlayOf(ended.Places).Worked() {
		report = harness.Report{Class: harness.Rejected, Message: hookFailure}
	}
	// A conversation without our prompt may be half made, so the next launch starts another.
	report.Thread = ended.Thread
	if report.Entered {
		report.Thread.ID = sum.thread
	}
	if report.Class == harness.Spent && !report.Entered && h.historyIsGone(recorded.Home, ended.Thread.ID) {
		// Resuming could only fail again, so whatever comes next begins a new conversation.
		report.Thread = harness.Thread{}
		report.Message = "the agent's conversation is gone: " + report.Message
	}
	report.Usage = harness.Credible(sum.usage(ended.Thread.Totals))
	report.Thread.Totals = ended.Thread.Totals.Add(report.Usage)
	if sum.end != nil && sum.end.Totals != nil {
		report.Thread.Totals = harness.Credible(*sum.end.Totals)
	}
	if report.Thread.ID == "" {
		report.Thread = harness.Thread{}
	}
	report.Usage = harness.Priced(report.Usage, ended.Profile.Prices)
	report.Usage.Notional = recorded.Subscription && !sum.overage
	report.Usage.Overage = sum.overage
	report.Troubles = sum.troubles
	if sum.omitted > 0 {
		report.Troubles = append(report.Troubles, fmt.Sprintf("and %d more", sum.omitted))
	}
	slog.Debug("judged an agent's launch", "launch", ended.Places.Launch, "class", report.Class,
		"entered", report.Entered)
	return report, nil
}

func (h Harness) tally(ended harness.Ended, recorded Intent) (tally, error) {
	sum := tally{thread: ended.Thread.ID}
	parse := h.driver.Parser()
	if err := harness.EachLine(ended.Stdout, 0, func(line []byte) { sum.add(parse(line)) }); err != nil {
		return tally{}, err
	}
	if sum.thread == "" || recorded.Home == "" {
		return sum, nil
	}
	// Only the CLI's own history shows whether it kept an interrupted prompt.
	err := harness.EachLine(h.driver.HistoryFile(recorded.Home, sum.thread), recorded.Offset, func(line []byte) {
		recalled := h.driver.ReadHistory(line)
		sum.entered = sum.entered || recalled.Mark == recorded.Mark
		sum.recalled = cmp.Or(recalled.Fault, sum.recalled)
		sum.add(Event{Used: recalled.Used, Troubles: recalled.Troubles})
	})
	return sum, err
}

func (h Harness) historyIsGone(home, threadID string) bool {
	return home != "" && threadID != "" && !durable.Exists(h.driver.HistoryFile(home, threadID))
}

// usedSoFar is the sum of the requests that were reported one by one.
func (s *tally) usedSoFar() usage.Usage {
	if s.used == nil {
		return usage.Usage{}
	}
	return *s.used
}

func (s *tally) add(e Event) {
	if e.Thread != "" {
		s.thread = e.Thread
	}
	if e.Working {
		s.started = true
		s.end = nil
	}
	if e.End != nil {
		s.end = e.End
	}
	if e.Used != nil {
		s.used = new(s.usedSoFar().Add(*e.Used))
	}
	s.replied = s.replied || e.Replied
	s.overage = s.overage || e.Overage
	s.searched = s.searched || slices.ContainsFunc(e.Calls, needsOverlay)
	kept := min(len(e.Troubles), maxTroubles-len(s.troubles))
	s.troubles = append(s.troubles, e.Troubles[:kept]...)
	s.omitted += len(e.Troubles) - kept
}

// usage is the launch's own, given the conversation's totals before it.
func (s *tally) usage(before usage.Usage) usage.Usage {
	switch {
	case s.end == nil && (s.started || s.entered):
		// The request that was under way may have been paid for.
		return s.usedSoFar().Add(usage.Unknown())
	case s.end == nil:
		return usage.Usage{}
	case s.end.Used != nil:
		return *s.end.Used
	case s.used != nil && (s.end.Totals == nil || !s.used.TokensUnknown):
		return *s.used
	case s.end.Totals != nil:
		return since(before, *s.end.Totals)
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
	total.EstimatedUSD = max(0, total.EstimatedUSD-before.EstimatedUSD)
	return total
}
