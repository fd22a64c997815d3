// Package backoff is the rule for waiting out a service that turns work away,
// be it a model provider or a Git host.
package backoff

import (
	"time"
)

// Unless the service names a time, the wait before each probe doubles between these bounds.
const (
	First = time.Second
	Last  = 15 * time.Minute
)

// Patience is how long a service that names no time is waited for.
const Patience = 24 * time.Hour

// Brief is how long a disturbance is waited out even by work that is not to wait for limits.
const Brief = time.Minute

// Wait is how far the waiting for one service has come. The zero Wait is none.
type Wait struct {
	// Since is when the waiting began.
	Since time.Time `json:"Since,omitzero"`
	// Renewed is when the service last turned a probe away.
	Renewed time.Time `json:"Renewed"`
	// Until is when the next probe is due.
	Until time.Time `json:"until"`
	// Named says that the service gave Until itself.
	Named bool `json:"Named,omitempty"`
	// Backoff is the last wait that this rule chose.
	Backoff time.Duration `json:"Backoff"`
	// ProbeNow allows one probe before Until, because the operator has typed a new command.
	ProbeNow bool `json:"ProbeNow,omitempty"`
}

// After returns the wait that follows when a try that began at tried is turned away.
// resetAt is when the service said to come back, or zero.
func (w Wait) After(tried, resetAt, now time.Time) Wait {
	// A try that was under way when the wait began is not a probe that failed.
	if tried.After(w.Renewed) {
		// A long wait that the service asked for does not count against Patience.
		if w.Since.IsZero() || w.ProbeNow || w.Named && w.Until.Sub(w.Renewed) > Last {
			w.Since = now
		}
		w.Backoff = min(max(2*w.Backoff, First), Last)
		w.Renewed = now
		w.Until = now.Add(w.Backoff)
		w.Named = false
		w.ProbeNow = false
		if resetAt.After(now) {
			w.Until = resetAt
			w.Named = true
		}
	} else if resetAt.After(w.Until) {
		w.Until = resetAt
		w.Named = true
	}
	return w
}

// Due reports whether a probe may start.
func (w Wait) Due(now time.Time) bool { return w.ProbeNow || !now.Before(w.Until) }

// IsBrief reports whether the next probe is due within Brief of the start.
func (w Wait) IsBrief() bool { return w.Until.Sub(w.Since) <= Brief }

// Hopeless reports whether the service has turned every probe away for longer than Patience.
func (w Wait) Hopeless() bool { return !w.Since.IsZero() && w.Renewed.Sub(w.Since) > Patience }
