package tui

import (
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/model"
)

// paceSample is how many of the latest runs an estimate goes by.
const paceSample = 50

// pace is how long the latest runs took.
type pace []time.Duration

// note leaves out the runs that were cut short, which say nothing about a whole one.
func (p *pace) note(t model.Target) {
	whole := t.Status.Finished() || t.Status == model.Published
	if whole && !t.Started.IsZero() && t.Ended.After(t.Started) {
		*p = append(*p, t.Ended.Sub(t.Started))
		if len(*p) > paceSample {
			*p = (*p)[1:]
		}
	}
}

// usual is the mean, or 0 before any run has ended.
func (p pace) usual() (mean time.Duration) {
	for _, took := range p {
		mean += took / time.Duration(len(p))
	}
	return mean
}

// timeLeft deals the pending targets out to the slots at work, if every run takes
// the usual time. It is 0 when there is nothing to go by.
func timeLeft(usual time.Duration, running []model.Target, pending int, now time.Time) time.Duration {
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
