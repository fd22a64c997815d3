package conformance

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

// status answers with an HTTP error. headers are names and values in turn.
func status(code int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

// stream answers with server-sent events, each of which begins with its type.
func stream(events ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", strings.Split(event, `"`)[3], event)
		}
	}
}

func anthropic(kind, message string) string {
	return fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, kind, message)
}

func openAI(code, message string) string {
	return fmt.Sprintf(`{"error":{"type":%q,"code":%[1]q,"message":%q}}`, code, message)
}

func google(code int, name, message string) http.HandlerFunc {
	return status(code, fmt.Sprintf(`{"error":{"code":%d,"message":%q,"status":%q}}`, code, message, name))
}

func failedResponse(code, message string) http.HandlerFunc {
	return stream(fmt.Sprintf(`{"type":"response.failed","response":{"id":"r","error":{"code":%q,"message":%q}}}`,
		code, message))
}

const messageStart = `{"type":"message_start","message":{"id":"m","type":"message","role":"assistant","model":"m",` +
	`"content":[],"usage":{"input_tokens":100,"output_tokens":1}}}`

func stoppedFor(reason string) http.HandlerFunc {
	return stream(messageStart,
		`{"type":"message_delta","delta":{"stop_reason":"`+reason+`"},"usage":{"output_tokens":2}}`,
		`{"type":"message_stop"}`)
}

// An endpoint other than the mock's own is a function that points a rig at its URL.
func bedrock(r *rig, url string) {
	r.Environ = append(r.Environ, "CLAUDE_CODE_USE_BEDROCK=1", "ANTHROPIC_BEDROCK_BASE_URL="+url, "AWS_REGION=us-east-1",
		"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy-secret", "AWS_EC2_METADATA_DISABLED=true")
}

func gemini(r *rig, url string) {
	r.Profile.Model = "gem/model"
	r.user.WriteFile(r, ".pi/agent/models.json", fmt.Sprintf(`{"providers":{"gem":{"baseUrl":%q,`+
		`"api":"google-generative-ai","apiKey":"dummy-key","models":[{"id":"model"}]}}}`, url))
}

func hangUp(w http.ResponseWriter, _ *http.Request) {
	if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = connection.Close()
	}
}

type providerError struct {
	name   string
	login  agenttest.Login
	via    func(*rig, string)
	answer http.HandlerFunc
	class  harness.Class
	cause  harness.Cause
	// wait is how long the provider asks for, to within the time that a launch takes.
	wait time.Duration
}

func claudeErrors() []providerError {
	const invalid = "invalid_request_error"
	nextMonth := time.Now().AddDate(0, 1, 0).UTC().Truncate(time.Minute)
	return []providerError{
		{name: "overload", answer: status(529, anthropic("overloaded_error", "Overloaded")),
			class: harness.Transient, cause: harness.Overloaded},
		{name: "no connection", answer: hangUp, class: harness.Transient, cause: harness.Unavailable},
		{name: "daily quota", via: bedrock, class: harness.Limited, answer: status(429,
			`{"message":"Too many tokens per day, please wait."}`, "X-Amzn-Errortype", "ThrottlingException")},
		{name: "not the plan's limit", login: agenttest.Subscription,
			answer: status(429, anthropic("rate_limit_error", "Error")), class: harness.Transient, cause: harness.RateLimited},
		{name: "long context", login: agenttest.Subscription, class: harness.Rejected,
			answer: status(429, anthropic("rate_limit_error", "Extra usage is required for long context requests."))},
		{name: "monthly limit", class: harness.Limited, wait: time.Until(nextMonth),
			answer: status(400, anthropic(invalid, "You have reached your specified API usage limits. "+
				nextMonth.Format("You will regain access on 2006-01-02 at 15:04 UTC.")))},
		{name: "no extra usage", login: agenttest.Subscription,
			answer: status(400, anthropic(invalid, "You're out of extra usage.")), class: harness.Rejected},
		{name: "disabled", answer: status(400, anthropic(invalid, "This organization has been disabled.")),
			class: harness.Rejected},
		{name: "no such model", answer: status(404, anthropic("not_found_error", "model: m")), class: harness.Rejected},
		{name: "filtered", answer: stream(messageStart, anthropic(invalid, "Output blocked by content filtering policy")),
			class: harness.Spent, cause: harness.Refused},
		{name: "refusal", answer: stoppedFor("refusal"), class: harness.Spent, cause: harness.Refused},
		{name: "no cloud login", answer: hangUp, class: harness.Rejected, via: func(r *rig, url string) {
			bedrock(r, url)
			r.Environ = append(r.Environ, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=")
		}},
	}
}

func codexErrors() []providerError {
	reached := func(kind string) http.HandlerFunc {
		return status(429, openAI("usage_limit_reached", "Limit."), "X-Codex-Rate-Limit-Reached-Type", kind)
	}
	return []providerError{
		{name: "flagged", answer: status(400, openAI("cyber_policy", "No.")), class: harness.Spent, cause: harness.Refused},
		{name: "invalid prompt", answer: failedResponse("invalid_prompt", "No."),
			class: harness.Spent, cause: harness.Refused},
		{name: "cut off", class: harness.Spent, answer: stream(
			`{"type":"response.incomplete","response":{"id":"r","incomplete_details":{"reason":"max_output_tokens"}}}`)},
		{name: "member's cap", login: agenttest.Subscription, answer: reached("workspace_member_usage_limit_reached"),
			class: harness.Limited},
		{name: "no credits", login: agenttest.Subscription, answer: reached("workspace_member_credits_depleted"),
			class: harness.Rejected},
		{name: "no such model", answer: status(404, openAI("model_not_found", "No.")), class: harness.Rejected},
		{name: "rate limit", answer: failedResponse("rate_limit_exceeded", "Please try again in 10m0s."),
			class: harness.Transient, cause: harness.RateLimited, wait: 10 * time.Minute},
		{name: "overload", answer: status(503, openAI("server_is_overloaded", "Busy.")),
			class: harness.Transient, cause: harness.Overloaded},
		{name: "no connection", answer: hangUp, class: harness.Transient, cause: harness.Unavailable},
		{name: "unknown", answer: failedResponse("novel", "Something new."),
			class: harness.Transient, cause: harness.Unknown},
	}
}

func piErrors() []providerError {
	return []providerError{
		{name: "refusal", answer: stoppedFor("refusal"), class: harness.Spent, cause: harness.Refused},
		{name: "minute's quota", via: gemini, class: harness.Transient, cause: harness.RateLimited, wait: 10 * time.Minute,
			answer: google(429, "RESOURCE_EXHAUSTED", "You exceeded your current quota. Please retry in 600.3s.")},
		{name: "bad key", via: gemini, answer: google(400, "INVALID_ARGUMENT", "API key not valid."),
			class: harness.Rejected},
		{name: "retry after", answer: status(529, anthropic("overloaded_error", "Overloaded"), "Retry-After", "600"),
			class: harness.Transient, cause: harness.Overloaded, wait: 10 * time.Minute},
		{name: "no connection", answer: hangUp, class: harness.Transient, cause: harness.Unavailable},
	}
}

// The bodies follow the CLIs' source and the providers' formats, and are not recordings.
func TestProviderErrors(t *testing.T) {
	t.Parallel()
	for cli, errors := range map[agenttest.CLI][]providerError{
		agenttest.Claude: claudeErrors(), agenttest.Codex: codexErrors(), agenttest.Pi: piErrors(),
		agenttest.API: messagesErrors(), agenttest.APIOpenAI: completionsErrors(),
	} {
		for _, c := range errors {
			t.Run(string(cli)+"/"+c.name, func(t *testing.T) {
				r := newRig(t, cli, cmp.Or(c.login, agenttest.APIKey))
				r.steps(agenttest.Raw(c.answer))
				if c.via != nil {
					server := httptest.NewServer(c.answer)
					defer server.Close()
					c.via(r, server.URL)
				}
				report := r.launch("Review.", c.class)
				wait := max(time.Until(report.ResetAt), 0)
				if report.Cause != c.cause || (wait-c.wait).Abs() > c.wait/2 {
					t.Errorf("the cause is %q and the wait %v, want %q and %v: %s",
						report.Cause, wait, c.cause, c.wait, report.Message)
				}
			})
		}
	}
}

func TestIdentityFollowsLoginAndModelAlone(t *testing.T) {
	t.Parallel()
	eachAgent(t, agenttest.APIKey, func(r *rig) {
		adapter, err := registry.For(r.Profile.Harness)
		r.must(err)
		identity := func(change func(*harness.Request)) string {
			request := r.Request
			request.Environ = slices.Clone(request.Environ)
			change(&request)
			return strings.Join(adapter.Identity(request), " ")
		}
		withKey := func(key string) string {
			return identity(func(q *harness.Request) {
				q.Environ = append(q.Environ, "MOCK_KEY="+key, "ANTHROPIC_API_KEY="+key)
				if r.cli == agenttest.APIOpenAI {
					q.Environ = append(q.Environ, "OPENAI_API_KEY="+key)
				}
			})
		}
		usual := identity(func(*harness.Request) {})
		if usual != identity(func(q *harness.Request) { q.Profile.Effort, q.Places.Worktree = "high", "/elsewhere" }) {
			r.Error("the effort or the worktree counts")
		}
		if usual == identity(func(q *harness.Request) { q.Profile.Model += "-mini" }) {
			r.Error("the model does not count")
		}
		if withKey("the-key-of-one-account") == withKey("the-key-of-another-account") {
			r.Error("the key does not count")
		}
		r.lacks("the identity", withKey("hunter2"), "hunter2")
	})
}
