package agent

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/drover-cli/drover/internal/engine/harness"
)

// statusIn finds the HTTP status as Pi ("401 {...}"), Codex ("status 401",
// "status: 429") and providers' bodies ("status":400, "code": 429) give it.
var statusIn = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|\bstatus"?:? ?|"code": ?)([45]\d\d)\b`)
})

// rejections are how providers and CLIs word a refused login or a lack of credit.
var rejections = []string{
	"credit balance", "insufficient_quota", "quota exceeded. check your plan", "exceeded your current quota",
	"out of credits", "billing_error", "authentication_error", "authentication failed", "invalid_api_key",
	"no api key", "not logged in", "sign in again", "could not be refreshed", "missing environment variable",
	"upgrade to plus",
}

// badRequests are how they word a request that would fail again.
var badRequests = []string{"invalid_request_error", "context window", "context_length_exceeded", "prompt is too long"}

// Classify judges the provider's error in a terminal event. It must never be
// given what the model wrote. Status is the HTTP status, or 0 if the event has none.
func Classify(status int, message string) harness.Class {
	if match := statusIn().FindStringSubmatch(message); status == 0 && match != nil {
		status, _ = strconv.Atoi(match[1])
	}
	switch {
	case Mentions(message, "usage limit", "usage_limit", "exceed your account's rate limit"):
		return harness.Limited
	case status == 401, status == 402, status == 403, Mentions(message, rejections...):
		return harness.Rejected
	case status == 408, status == 409, status == 429, status >= 500:
		return harness.Transient
	case status >= 400, Mentions(message, badRequests...):
		return harness.Spent
	}
	// What is left is a broken connection or stream, in any of countless wordings.
	return harness.Transient
}

// Mentions reports whether text has one of the lower-case phrases, in any case.
func Mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
