package codex

import (
	"testing"
	"time"
)

func TestCodexReset(t *testing.T) {
	zone := time.FixedZone("east", 2*3600)
	now := time.Date(2027, 1, 2, 5, 0, 0, 0, zone)
	for message, want := range map[string]time.Time{
		"or try again at 6:43 AM.":              time.Date(2027, 1, 2, 6, 43, 0, 0, zone),
		"Try again at Jan 23rd, 2027 12:05 PM.": time.Date(2027, 1, 23, 12, 5, 0, 0, zone),
		"Try again later.":                      {},
	} {
		if got := resetTime(message, now); !got.Equal(want) {
			t.Errorf("%q: %s, want %s", message, got, want)
		}
	}
}
