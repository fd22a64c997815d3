package conformance

import (
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
)

// messagesErrors are those of Claude Code's that come with an API key, and the built-in worker's own.
func messagesErrors() []providerError {
	keyed := slices.DeleteFunc(claudeErrors(), func(c providerError) bool { return c.login != "" || c.via != nil })
	return append(keyed,
		providerError{name: "redirect", answer: status(308, "", "Location", "/elsewhere"), class: harness.Rejected},
		providerError{name: "the tier's month", class: harness.Limited, answer: status(429, `{"type":"error","error":`+
			`{"type":"rate_limit_error","message":"No.","details":{"error_code":"enforced_spend_limit_reached"}}}`)},
		providerError{name: "retry after", answer: status(429, anthropic("rate_limit_error", "No."), "Retry-After", "600"),
			class: harness.Transient, cause: harness.RateLimited, wait: 10 * time.Minute},
	)
}

func completionsErrors() []providerError {
	return []providerError{
		{name: "flagged", answer: status(400, openAI("cyber_policy", "No.")), class: harness.Spent, cause: harness.Refused},
		{name: "no such model", answer: status(404, `{"error":"model not found"}`), class: harness.Rejected},
		{name: "loading", answer: status(503, `{"error":{"code":503,"message":"Loading model"}}`),
			class: harness.Transient, cause: harness.Overloaded},
		{name: "minute's quota", class: harness.Transient, cause: harness.RateLimited, wait: 10 * time.Minute,
			answer: google(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota. Please retry in 600.3s.")},
		{name: "day's quota", class: harness.Limited, answer: status(429, `[{"error":{"code":429,"message":"No.",`+
			`"status":"RESOURCE_EXHAUSTED","details":[{"violations":[{"quotaId":"RequestsPerDayPerProject"}]}]}}]`)},
		{name: "no connection", answer: hangUp, class: harness.Transient, cause: harness.Unavailable},
	}
}
