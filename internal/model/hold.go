package model

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// HoldCause says why a service turns work away.
type HoldCause string

// The causes of a hold.
const (
	HeldForUsageLimit HoldCause = "usage_limit"
	HeldForRateLimit  HoldCause = "rate_limit"
	HeldForOutage     HoldCause = "outage"
)

// Hold is a profile whose launches wait for their provider, or a Git host whose targets wait for it.
type Hold struct {
	Profile string    `json:"profile"`
	GitHost string    `json:"git_host,omitempty"`
	Cause   HoldCause `json:"cause"`
	Message string    `json:"message"`
	// Until is when the next probe is due or, with AtOnce, when that bound will be gone.
	Until time.Time `json:"until"`
	// AtOnce is how many launches may work at once after a rate limit. It is 0 while none may.
	AtOnce int `json:"at_once,omitempty"`
}

// Subject names what is held.
func (h Hold) Subject() string {
	if h.GitHost != "" {
		return "Git host " + h.GitHost
	}
	return "profile " + h.Profile
}

// Stops reports whether the hold lets nothing start.
func (h Hold) Stops() bool { return h.AtOnce == 0 }

func (h Hold) String() string {
	until := h.Until.Local().Format("Jan 2 15:04:05")
	switch {
	case !h.Stops():
		return fmt.Sprintf("%s is slowed after a rate limit until %s (launches at once: %d)", h.Subject(), until, h.AtOnce)
	case h.Cause == HeldForRateLimit:
		return fmt.Sprintf("%s is on hold for a rate limit until %s", h.Subject(), until)
	case h.Cause == HeldForOutage:
		// The message tells a wrong address from a provider that is down.
		return fmt.Sprintf("%s is on hold for an outage until %s: %.160s", h.Subject(), until, h.Message)
	}
	return fmt.Sprintf("%s is on hold for a usage limit until %s", h.Subject(), until)
}

// RewordHoldEnd replaces the " until Jan 2 15:04:05" of a hold's text, also within a stored reason.
// That time is in the zone of whoever wrote it.
func RewordHoldEnd(text, with string) string {
	if !strings.Contains(text, " until ") {
		return text
	}
	return holdEnd().ReplaceAllLiteralString(text, with)
}

var holdEnd = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(` until [A-Z][a-z]{2} \d+ \d\d:\d\d:\d\d`)
})

// HeldRole ends the role of a worker that waits for its provider.
const HeldRole = " (held)"

// OnHold reports whether all the workers of a running target wait for their providers.
func (t Target) OnHold() bool {
	works := func(role string) bool { return !strings.HasSuffix(role, HeldRole) }
	return t.Status == Running && len(t.Roles) > 0 && !slices.ContainsFunc(t.Roles, works)
}

// AddHold lists a hold, which is also the reason to pause unless there is another.
func (s *Summary) AddHold(hold Hold) {
	s.Holds = append(s.Holds, hold)
	if hold.Stops() {
		s.Paused = cmp.Or(s.Paused, Text(hold.String()))
	}
}
