package claude

import (
	"cmp"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/model/usage"
)

// outputLine is a line of Claude Code's stream-json output.
type outputLine struct {
	Type, Subtype string
	SessionID     string `json:"session_id"`
	// Error names the kind of a provider's error, on the message that stands in for the model's.
	Error string
	// RetryDelay is at least the Retry-After of the response that is retried.
	RetryDelay int64 `json:"retry_delay_ms"`
	Message    struct {
		ID, Model string
		Content   agent.Content
		Usage     struct {
			Input      int64 `json:"input_tokens"`
			Output     int64 `json:"output_tokens"`
			CacheRead  int64 `json:"cache_read_input_tokens"`
			CacheWrite int64 `json:"cache_creation_input_tokens"`
		}
	}
	Servers []struct{ Name, Status string } `json:"mcp_servers"`
	Limit   struct {
		Status, RateLimitType string
		ResetsAt              int64
		IsUsingOverage        bool
	} `json:"rate_limit_info"`

	IsError        bool `json:"is_error"`
	Result         string
	Errors         []string
	TerminalReason string       `json:"terminal_reason"`
	APIStatus      int          `json:"api_error_status"`
	APIError       string       `json:"api_error"`
	APIErrorType   string       `json:"api_error_type"`
	StopReason     string       `json:"stop_reason"`
	Totals         usageByModel `json:"modelUsage"`
	Own            usageByModel `json:"model_usage_since_last_result"`
}

// usageByModel is usage by model.
type usageByModel map[string]struct {
	InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int64
	CostUSD                                                                   float64
	// CostBasis is "unknown" if Claude Code has guessed the price of the model.
	CostBasis string
}

func (m usageByModel) sum() *usage.Usage {
	if m == nil {
		return nil
	}
	var sum usage.Usage
	for name, used := range m {
		own := usage.Usage{
			InputTokens: used.InputTokens, OutputTokens: used.OutputTokens,
			CacheReadTokens: used.CacheReadInputTokens, CacheWriteTokens: used.CacheCreationInputTokens,
			KnownUSD: used.CostUSD, Models: []string{name},
			CostUnknown: used.CostUSD == 0 && used.InputTokens+used.OutputTokens > 0,
		}
		if used.CostBasis == "unknown" {
			own.KnownUSD, own.EstimatedUSD, own.CostUnknown = 0, used.CostUSD, true
		}
		sum = sum.Add(own)
	}
	return &sum
}

// parser remembers what later lines refer to.
type parser struct {
	// calls are the tool calls that await their results, by id.
	calls     map[string]string
	messageID string
	// lastSaid is the text of the latest message.
	lastSaid  string
	errorKind string
	limited   bool
	resetAt   time.Time
	// retryDelay is the wait before the latest retry, unless a reply has followed.
	retryDelay time.Duration
}

func (driver) Parser() func([]byte) agent.Event {
	return (&parser{calls: map[string]string{}}).parse
}

func (p *parser) parse(data []byte) agent.Event {
	var e agent.Event
	var line outputLine
	if !agent.Decode(data, &line) {
		return e
	}
	switch line.Type {
	case "system":
		if line.Subtype == "api_retry" {
			e.Notice = "retrying after " + line.Error
			e.InformsEnd = true
			p.retryDelay = time.Duration(line.RetryDelay) * time.Millisecond
		}
		if line.Subtype == "init" {
			e = agent.Event{Thread: line.SessionID, Working: true}
		}
		for _, server := range line.Servers {
			if server.Status == "failed" {
				e.Troubles = agent.Trouble("MCP server "+server.Name, "it did not start")
			}
		}
	case "rate_limit_event":
		// Any 429 to a subscription is "rejected"; only a usage limit has a window.
		p.limited = line.Limit.Status == "rejected" && (line.Limit.RateLimitType != "" || line.Limit.ResetsAt != 0)
		p.resetAt = time.Unix(line.Limit.ResetsAt, 0)
		e.Overage = line.Limit.IsUsingOverage
		e.InformsEnd = true
	case "assistant":
		if line.Error == "" && line.Message.Model != "<synthetic>" {
			e = p.assistant(line)
		}
		e.InformsEnd = line.Error != p.errorKind || e.Replied && p.retryDelay > 0
		if e.Replied {
			p.retryDelay = 0
		}
		p.errorKind = line.Error
	case "user":
		for _, block := range line.Message.Content {
			if block.IsError {
				call := cmp.Or(p.calls[block.ToolUseID], "tool")
				e.Troubles = append(e.Troubles, agent.Trouble(call, block.Content.Text())...)
			}
			delete(p.calls, block.ToolUseID)
		}
	case "result":
		e.End = p.result(line)
	}
	return e
}

func (p *parser) assistant(line outputLine) agent.Event {
	message := line.Message
	e := agent.Event{Working: true, Replied: true, Said: message.Content.Text()}
	for _, block := range message.Content {
		if block.Type == "tool_use" {
			p.calls[block.ID] = block.Input.Describe(block.Name)
			e.Calls = append(e.Calls, p.calls[block.ID])
		}
	}
	// Each block of a message repeats its usage as it stood when the message began.
	if message.ID != p.messageID {
		p.messageID = message.ID
		p.lastSaid = ""
		e.Used = &usage.Usage{
			InputTokens: message.Usage.Input, OutputTokens: message.Usage.Output,
			CacheReadTokens: message.Usage.CacheRead, CacheWriteTokens: message.Usage.CacheWrite,
			CostUnknown: true, TokensUnknown: true, Models: []string{message.Model},
		}
	}
	p.lastSaid += e.Said
	return e
}

func (p *parser) result(line outputLine) *agent.Ending {
	end := &agent.Ending{Used: line.Own.sum(), Totals: line.Totals.sum()}
	if !line.IsError && line.Subtype == "success" {
		end.Class = harness.Answered
		end.Reply = line.Result
		return end
	}
	end.Message = cmp.Or(line.Result, strings.Join(line.Errors, "; "), line.Subtype)
	if line.Subtype == "error_max_budget_usd" {
		p.endAtBudget(line, end)
		return end
	}
	if p.errorKind == "" && line.TerminalReason != "api_error" && line.APIStatus == 0 {
		end.Class = harness.Spent
		if strings.HasPrefix(line.TerminalReason, "aborted") {
			end.Class = harness.Transient
		}
		return end
	}
	end.Fault = &agent.Fault{
		Status: line.APIStatus, Message: end.Message, RetryAfter: p.retryDelay,
		Kinds: []string{p.errorKind, line.APIError, line.APIErrorType, line.StopReason},
	}
	if p.limited && p.errorKind == "rate_limit" {
		end.Fault.Kinds = append(end.Fault.Kinds, "usage_limit_reached")
		end.Fault.ResetAt = p.resetAt
	}
	return end
}

func (driver) HistoryFile(home, threadID string) string {
	return agent.Newest(home, "projects/*/"+threadID+".jsonl")
}

func (driver) ReadHistory(line []byte) agent.HistoryEntry {
	var entry struct{ Type, UUID string }
	if agent.Decode(line, &entry) && entry.Type == "user" {
		return agent.HistoryEntry{Mark: entry.UUID}
	}
	return agent.HistoryEntry{}
}
