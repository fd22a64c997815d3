package model

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/model/usage"
)

// PaceSample is how many of the latest runs an estimate goes by.
const PaceSample = 50

// Pace is how long the latest runs took.
type Pace []time.Duration

// Note leaves out the runs that were cut short, which say nothing about a whole one.
func (p *Pace) Note(t Target) {
	whole := t.Status.Finished() || t.Status == Published
	if whole && !t.Started.IsZero() && t.Ended.After(t.Started) {
		*p = append(*p, t.Ended.Sub(t.Started))
		if len(*p) > PaceSample {
			*p = (*p)[1:]
		}
	}
}

// Usual is the mean, or 0 before any run has ended.
func (p Pace) Usual() (mean time.Duration) {
	for _, took := range p {
		mean += took / time.Duration(len(p))
	}
	return mean
}

// Done counts the targets that are neither pending nor running.
func (s Summary) Done() int { return s.Total() - s.Counts[Pending] - s.Counts[Running] }

// Spent words what has been used, against the caps if there are any. It is empty if there is nothing to say.
func (s Summary) Spent() string {
	used, caps := s.Usage, s.Caps
	var parts []string
	switch {
	case caps.MaxCost > 0:
		parts = append(parts, used.Dollars()+" (cap "+usage.Dollars(caps.MaxCost)+")")
	case used.KnownUSD > 0:
		parts = append(parts, used.Dollars())
	}
	tokens := used.KnownTokens()
	if caps.MaxTokens > 0 {
		parts = append(parts, fmt.Sprintf("%d tokens (cap %d)", tokens, caps.MaxTokens))
	} else if tokens > 0 && len(parts) == 0 {
		parts = append(parts, fmt.Sprint(tokens, " tokens"))
	}
	return strings.Join(parts, " · ")
}

// TimeLeft estimates the time to the end. It is 0 during a hold, whose end is not known for sure.
// A pause lets only the running targets finish.
func (s Summary) TimeLeft(usual time.Duration, running []Target, now time.Time) time.Duration {
	pending := s.Counts[Pending]
	if slices.ContainsFunc(s.Holds, Hold.Stops) {
		return 0
	}
	if s.Paused != "" || !s.Controlled {
		pending = 0
	}
	return timeLeft(usual, running, pending, now)
}

// timeLeft deals the pending targets out to the slots at work, if every run takes
// the usual time. It is 0 when there is nothing to go by.
func timeLeft(usual time.Duration, running []Target, pending int, now time.Time) time.Duration {
	if usual == 0 || len(running) == 0 {
		return 0
	}
	free := make([]time.Duration, len(running))
	for i, t := range running {
		free[i] = max(0, usual-now.Sub(t.Started))
	}
	slices.Sort(free)
	rounds, rest := pending/len(free), pending%len(free)
	last := free[len(free)-1]
	if rest > 0 {
		last = free[rest-1] + usual
	}
	return last + time.Duration(rounds)*usual
}
