package pi

import (
	"bytes"
	"cmp"
	"path/filepath"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/model/usage"
)

// outputLine is a line of pi --mode json, or of a session file.
type outputLine struct {
	Type, ID, ToolName, ToolCallID, ErrorMessage string
	Message                                      chatMessage
	Args                                         agent.ToolInput
	Result                                       struct{ Content agent.Content }
	IsError, WillRetry                           bool
}

type chatMessage struct {
	Role, Model, ResponseModel, StopReason, RawStopReason, ErrorMessage string
	Content                                                             agent.Content
	Usage                                                               struct {
		Input, Output, CacheRead, CacheWrite int64
		Cost                                 struct{ Total float64 }
	}
}

// parser remembers what later lines refer to.
type parser struct {
	// calls are the tool calls that await their results, by id.
	calls map[string]string
	// last is how the turn would end if it ended now.
	last *agent.Ending
}

func (driver) Parser() func([]byte) agent.Event { return (&parser{calls: map[string]string{}}).parse }

func (p *parser) parse(data []byte) agent.Event {
	var e agent.Event
	// These two repeat whole messages, so they are known by their start alone.
	if bytes.HasPrefix(data, []byte(`{"type":"message_update"`)) {
		return agent.Event{Replied: true}
	}
	if bytes.HasPrefix(data, []byte(`{"type":"agent_end"`)) {
		return agent.Event{End: p.last}
	}
	var line outputLine
	if !agent.Decode(data, &line) {
		return e
	}
	switch line.Type {
	case "session":
		e.Thread = line.ID
	case "agent_start":
		e = agent.Event{Working: true, InformsEnd: true}
		p.last = nil
	case "auto_retry_start":
		e = agent.Event{Working: true, Notice: "retrying"}
	case "compaction_start":
		// Pi does not say what the summary costs. It may come after a complete answer, which stands.
		answered := p.last != nil && p.last.Class == harness.Answered
		e = agent.Event{Working: !answered, Notice: "compacting the conversation", Used: new(usage.Unknown())}
	case "compaction_end":
		if !line.WillRetry {
			e.End = p.last
		}
	case "message_end":
		if line.Message.Role == "assistant" {
			return p.assistant(line.Message)
		}
	case "tool_execution_start":
		p.calls[line.ToolCallID] = line.Args.Describe(line.ToolName)
		e.Calls = []string{p.calls[line.ToolCallID]}
	case "tool_execution_end":
		if line.IsError {
			e.Troubles = agent.Trouble(cmp.Or(p.calls[line.ToolCallID], line.ToolName), line.Result.Content.Text())
		}
		delete(p.calls, line.ToolCallID)
	}
	return e
}

func (p *parser) assistant(message chatMessage) agent.Event {
	failed := message.StopReason == "error" || message.StopReason == "aborted"
	used := usage.Usage{
		InputTokens: message.Usage.Input, OutputTokens: message.Usage.Output,
		CacheReadTokens: message.Usage.CacheRead, CacheWriteTokens: message.Usage.CacheWrite,
		KnownUSD: message.Usage.Cost.Total,
	}
	if !failed || used.KnownTokens() > 0 {
		// Pi has 0 for what a provider did not report, and for a model without prices.
		used.TokensUnknown = used.KnownTokens() == 0
		used.CostUnknown = used.KnownUSD == 0
		used.Models = []string{cmp.Or(message.ResponseModel, message.Model)}
	}
	e := agent.Event{Replied: !failed, Said: message.Content.Text(), Used: &used}
	switch {
	case failed:
		e.Notice = cmp.Or(message.ErrorMessage, message.StopReason)
		fault := agent.Fault{Kinds: []string{message.StopReason, message.RawStopReason}, Message: e.Notice}
		if e.Notice == "An unknown error occurred" && used.KnownTokens() > 0 {
			// That is all that a Pi with no RawStopReason says of a refusal.
			fault.Kinds = append(fault.Kinds, "refusal")
		}
		p.last = &agent.Ending{Fault: &fault, Message: e.Notice}
	case message.StopReason == "stop":
		p.last = &agent.Ending{Class: harness.Answered, Reply: e.Said}
	default:
		p.last = &agent.Ending{Class: harness.Spent, Message: "the model stopped early: " + message.StopReason}
	}
	return e
}

func (driver) HistoryFile(home, _ string) string { return filepath.Join(home, "session.jsonl") }

func (driver) ReadHistory(data []byte) agent.HistoryEntry {
	var line outputLine
	if agent.Decode(data, &line) && line.Message.Role == "user" {
		return agent.HistoryEntry{Mark: agent.MarkOf(line.Message.Content.Text())}
	}
	return agent.HistoryEntry{}
}
