package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/model/usage"
)

// outputLine is a line of codex exec --json.
type outputLine struct {
	Type, Message string
	ThreadID      string `json:"thread_id"`
	Error         struct{ Message string }
	Usage         tokens
	Item          struct {
		Type, Text, Status, Tool string
		agent.ToolInput
		Arguments agent.ToolInput
		Output    string `json:"aggregated_output"`
		ExitCode  int    `json:"exit_code"`
		Changes   []struct{ Path string }
		Error     struct{ Message string }
		Result    struct{ Content agent.Content }
	}
}

type tokens struct {
	// Input includes the cached ones.
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cached_input_tokens"`
	CacheWrite int64 `json:"cache_write_input_tokens"`
}

func (t tokens) usage() *usage.Usage {
	return &usage.Usage{
		InputTokens: max(0, t.Input-t.CacheRead-t.CacheWrite), OutputTokens: t.Output,
		CacheReadTokens: t.CacheRead, CacheWriteTokens: t.CacheWrite,
		CostUnknown: true, TokensUnknown: t.Input+t.Output == 0,
	}
}

func (driver) Parser() func([]byte) agent.Event {
	var reply string
	return func(data []byte) agent.Event {
		var e agent.Event
		var line outputLine
		if !agent.Decode(data, &line) {
			return e
		}
		switch line.Type {
		case "thread.started":
			e.Thread = line.ThreadID
		case "turn.started":
			e.Working = true
		case "item.started", "item.completed":
			e = line.item()
			if e.Said != "" {
				reply = e.Said
				e.InformsEnd = true
			}
		case "error":
			if strings.HasPrefix(line.Message, "Reconnecting") { // any other comes again in turn.failed
				e.Notice = line.Message
			}
		case "turn.completed":
			e.Replied = true
			e.End = &agent.Ending{Class: harness.Answered, Reply: reply, Totals: line.Usage.usage()}
		case "turn.failed":
			e.End = &agent.Ending{Fault: &agent.Fault{Message: line.Error.Message}, Message: line.Error.Message}
		}
		return e
	}
}

func (line outputLine) item() agent.Event {
	item := line.Item
	e := agent.Event{Replied: true}
	var call, problem string
	switch item.Type {
	case "error":
		return agent.Event{} // a warning of Codex's own
	case "agent_message":
		e.Said = item.Text
		return e
	case "command_execution":
		call = item.Describe("shell")
		problem = fmt.Sprintf("exit code %d: %s", item.ExitCode, item.Output)
	case "mcp_tool_call":
		call = item.Arguments.Describe(item.Tool)
		problem = cmp.Or(item.Error.Message, item.Result.Content.Text())
	case "web_search":
		call = item.Describe("search")
	case "file_change":
		call = "edit"
		problem = "not applied"
		for _, change := range item.Changes {
			call = harness.Clip(call+" "+change.Path, agent.MaxDetail)
		}
	default:
		return e
	}
	if line.Type == "item.started" {
		e.Calls = []string{call}
	} else if item.Status == "failed" || item.Status == "declined" {
		e.Troubles = agent.Trouble(call, problem)
	}
	return e
}

func (driver) HistoryFile(home, threadID string) string {
	return agent.Newest(home, "sessions/*/*/*/rollout-*-"+threadID+".jsonl")
}

// ReadHistory also supplies what stdout lacks: the model, a failed turn's tokens and kind of error, and denials.
func (driver) ReadHistory(line []byte) agent.HistoryEntry {
	var entry struct {
		Type    string
		Payload struct {
			Role, Model     string
			Content, Output agent.Content
			Usage           tokens
			Error           struct {
				Info json.RawMessage `json:"codex_error_info"`
			}
		}
	}
	if !agent.Decode(line, &entry) {
		return agent.HistoryEntry{}
	}
	payload := entry.Payload
	switch {
	case entry.Type == "response_item" && payload.Role == "user":
		return agent.HistoryEntry{Mark: agent.MarkOf(payload.Content.Text())}
	case payload.Error.Info != nil:
		return agent.HistoryEntry{Fault: faultOf(payload.Error.Info)}
	case payload.Output != nil:
		return agent.HistoryEntry{Troubles: denial(payload.Output.Text())}
	case entry.Type == "token_usage_record":
		used := payload.Usage.usage()
		if payload.Model != "" {
			used.Models = []string{payload.Model}
		}
		return agent.HistoryEntry{Used: used}
	}
	return agent.HistoryEntry{}
}

// faultOf reads a codex_error_info, which is a kind, or an object with a kind for its key.
func faultOf(info json.RawMessage) *agent.Fault {
	var kind string
	if json.Unmarshal(info, &kind) == nil {
		return &agent.Fault{Kinds: []string{kind}}
	}
	var detailed map[string]struct {
		Status int `json:"http_status_code"`
	}
	_ = json.Unmarshal(info, &detailed) // any other form says nothing
	var fault agent.Fault
	for kind, details := range detailed {
		fault = agent.Fault{Kinds: []string{kind}, Status: details.Status}
	}
	return &fault
}

// denial recognises a command that the sandbox stopped, for which Codex prints no event.
func denial(result string) []string {
	header, output, _ := strings.Cut(result, "\nOutput:\n")
	failed := strings.Contains(header, "exited with code") && !strings.Contains(header, "exited with code 0")
	if failed && agent.Mentions(output, "read-only file system", "permission denied", "operation not permitted") {
		return agent.Trouble("shell, denied", output)
	}
	return nil
}
