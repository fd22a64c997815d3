package agent

import (
	"testing"
	"time"
)

func TestWhenAMessageSaysToComeBack(t *testing.T) {
	zone := time.FixedZone("east", 2*3600)
	now := time.Date(2027, 1, 2, 5, 0, 0, 0, zone)
	for message, want := range map[string]time.Time{
		"or try again at 6:43 AM.":                           time.Date(2027, 1, 2, 6, 43, 0, 0, zone),
		"Try again at Jan 23rd, 2027 12:05 PM.":              time.Date(2027, 1, 23, 12, 5, 0, 0, zone),
		"You will regain access on 2027-02-01 at 00:00 UTC.": time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC),
		"Try again in ~90 min.":                              now.Add(90 * time.Minute),
		"Please try again in 1m20.5s.":                       now.Add(80500 * time.Millisecond),
		"Please try again in 20ms.":                          now.Add(20 * time.Millisecond),
		"Please retry in 12.3s.":                             now.Add(12300 * time.Millisecond),
		"Please retry after 9 seconds.":                      now.Add(9 * time.Second),
		"Try again later.":                                   {},
	} {
		if got := resetIn(message, now); !got.Equal(want) {
			t.Errorf("%q: %s, want %s", message, got, want)
		}
	}
}
