package harness

import (
	"bytes"
	"cmp"
	"path/filepath"
	"regexp"
	"time"

	"github.com/drover-cli/drover/internal/model/usage"
)

// piLine is a line of pi --mode json, or of a session file.
type piLine struct {
	Type, ID, ToolName, ToolCallID, ErrorMessage string
	Message                                      piMessage
	Args                                         toolInput
	Result                                       struct{ Content content }
	IsError, WillRetry                           bool
}

type piMessage struct {
	Role, Model, ResponseModel, StopReason, ErrorMessage string
	Content                                              content
	Usage                                                struct {
		Input, Output, CacheRead, CacheWrite int64
		Cost                                 struct{ Total float64 }
	}
}

// piParser remembers what later lines refer to.
type piParser struct {
	// calls are the tool calls that await their results, by id.
	calls map[string]string
	// last is how the turn would end if it ended now.
	last *ending
}

func (pi) parser() func([]byte) event { return (&piParser{calls: map[string]string{}}).parse }

func (p *piParser) parse(data []byte) (e event) {
	// These two repeat whole messages, so they are known by their start alone.
	if bytes.HasPrefix(data, []byte(`{"type":"message_update"`)) {
		return event{replied: true}
	}
	if bytes.HasPrefix(data, []byte(`{"type":"agent_end"`)) {
		return event{end: p.last}
	}
	var line piLine
	if !decode(data, &line) {
		return e
	}
	switch line.Type {
	case "session":
		e.thread = line.ID
	case "agent_start":
		e.working, e.informsEnd, p.last = true, true, nil
	case "auto_retry_start":
		e.working, e.notice = true, "retrying"
	case "compaction_start":
		// Pi does not say what the summary costs. It may come after a complete answer, which stands.
		e.working, e.notice, e.used = p.last == nil || p.last.class != Answered, "compacting the conversation", new(usage.Unknown())
	case "compaction_end":
		if !line.WillRetry {
			e.end = p.last
		}
	case "message_end":
		if line.Message.Role == "assistant" {
			return p.assistant(line.Message)
		}
	case "tool_execution_start":
		p.calls[line.ToolCallID] = line.Args.describe(line.ToolName)
		e.calls = []string{p.calls[line.ToolCallID]}
	case "tool_execution_end":
		if line.IsError {
			e.troubles = trouble(cmp.Or(p.calls[line.ToolCallID], line.ToolName), line.Result.Content.text())
		}
		delete(p.calls, line.ToolCallID)
	}
	return e
}

func (p *piParser) assistant(message piMessage) event {
	failed := message.StopReason == "error" || message.StopReason == "aborted"
	used := usage.Usage{
		InputTokens: message.Usage.Input, OutputTokens: message.Usage.Output,
		CacheReadTokens: message.Usage.CacheRead, CacheWriteTokens: message.Usage.CacheWrite, KnownUSD: message.Usage.Cost.Total,
	}
	if !failed || used.KnownTokens() > 0 {
		// Pi has 0 for what a provider did not report, and for a model without prices.
		used.TokensUnknown, used.CostUnknown = used.KnownTokens() == 0, used.KnownUSD == 0
		used.Models = []string{cmp.Or(message.ResponseModel, message.Model)}
	}
	e := event{replied: !failed, said: message.Content.text(), used: &used}
	switch {
	case failed:
		e.notice = cmp.Or(message.ErrorMessage, message.StopReason)
		p.last = &ending{class: classify(0, e.notice), message: e.notice, resetAt: func(now time.Time) time.Time {
			return piReset(message.ErrorMessage, now)
		}}
	case message.StopReason == "stop":
		p.last = &ending{class: Answered, reply: e.said}
	default:
		p.last = &ending{class: Spent, message: "the model stopped early: " + message.StopReason}
	}
	return e
}

// piReset reads "Try again in ~90 min", as Pi words the end of a ChatGPT limit.
func piReset(message string, now time.Time) time.Time {
	if match := regexp.MustCompile(`Try again in ~(\d+) min`).FindStringSubmatch(message); match != nil {
		if wait, err := time.ParseDuration(match[1] + "m"); err == nil {
			return now.Add(wait)
		}
	}
	return time.Time{}
}

func (pi) history(home, _ string) string { return filepath.Join(home, "session.jsonl") }

func (pi) recall(data []byte) memory {
	var line piLine
	if decode(data, &line) && line.Message.Role == "user" {
		return memory{mark: markOf(line.Message.Content.text())}
	}
	return memory{}
}
