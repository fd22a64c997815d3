package agent

import (
	"cmp"
	"regexp"
	"time"
)

// resetIn reads when to come back from a fault's message, where many CLIs and providers alone give it.
func resetIn(message string, now time.Time) time.Time {
	find := func(pattern string) []string { return regexp.MustCompile(pattern).FindStringSubmatch(message) }

	// Codex: "try again at 6:43 AM", or "at Jan 3rd, 2027 6:43 AM" for another day.
	if match := find(`[Tt]ry again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`); match != nil {
		const day = "Jan 2, 2006"
		date := cmp.Or(match[1]+match[2], now.Format(day))
		reset, _ := time.ParseInLocation(day+" 3:04 PM", date+" "+match[3], now.Location())
		return reset
	}
	// Anthropic: "You will regain access on 2027-02-01 at 00:00 UTC".
	if match := find(`regain access on (\S+ at \S+) UTC`); match != nil {
		reset, _ := time.Parse("2006-01-02 at 15:04", match[1])
		return reset
	}
	// Pi: "Try again in ~90 min". OpenAI: "try again in 1m20s". Google: "retry in 12.3s". Azure: "retry after 9 seconds".
	if match := find(`(?i)(?:try again|retry) (?:in|after) ~?((?:[\d.]+[hm])*[\d.]+) ?(ms|[hms])`); match != nil {
		if wait, err := time.ParseDuration(match[1] + match[2]); err == nil {
			return now.Add(wait)
		}
	}
	return time.Time{}
}
