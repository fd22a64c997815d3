package git

import (
	"context"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var retryAfterHeader = regexp.MustCompile(`(?i)Recv header: retry-after:(.*)`)

// RetryAt asks a server that limits requests when to come back, and is zero if it does not say.
// Git shows a response's headers only in a trace, which may hold a login and so goes nowhere else.
func (r Remote) RetryAt(ctx context.Context) time.Time {
	ctx, cancel := context.WithTimeout(ctx, r.Stall)
	defer cancel()
	env := append(r.environment(), "GIT_DIR="+noRepository, "GIT_TRACE_CURL=1", "GIT_TRACE_CURL_NO_DATA=1")
	trace, _ := Repo{Env: env, Disposable: true}.command(ctx, "ls-remote", "--", r.URL, "HEAD").CombinedOutput()
	match := retryAfterHeader.FindSubmatch(trace)
	if match == nil {
		return time.Time{}
	}
	value := strings.TrimSpace(string(match[1]))
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Now().Add(time.Duration(seconds) * time.Second)
	}
	at, _ := http.ParseTime(value) // zero if it is no date either
	return at
}
