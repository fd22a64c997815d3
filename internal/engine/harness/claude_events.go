package harness

import (
	"cmp"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/model/usage"
)

// claudeLine is a line of Claude Code's stream-json output.
type claudeLine struct {
	Type, Subtype string
	SessionID     string `json:"session_id"`
	// Error names the kind of a provider's error, on the message that stands in for the model's.
	Error   string
	Message struct {
		ID, Model string
		Content   content
		Usage     struct {
			Input      int64 `json:"input_tokens"`
			Output     int64 `json:"output_tokens"`
			CacheRead  int64 `json:"cache_read_input_tokens"`
			CacheWrite int64 `json:"cache_creation_input_tokens"`
		}
	}
	Servers []struct{ Name, Status string } `json:"mcp_servers"`
	Limit   struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`

	IsError        bool `json:"is_error"`
	Result         string
	Errors         []string
	TerminalReason string       `json:"terminal_reason"`
	APIStatus      int          `json:"api_error_status"`
	APIError       string       `json:"api_error"`
	Totals         claudeModels `json:"modelUsage"`
	Own            claudeModels `json:"model_usage_since_last_result"`
}

// claudeModels is usage by model.
type claudeModels map[string]struct {
	InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int64
	CostUSD                                                                   float64
}

func (m claudeModels) sum() *usage.Usage {
	if m == nil {
		return nil
	}
	var sum usage.Usage
	for model, used := range m {
		sum = sum.Add(usage.Usage{
			InputTokens: used.InputTokens, OutputTokens: used.OutputTokens,
			CacheReadTokens: used.CacheReadInputTokens, CacheWriteTokens: used.CacheCreationInputTokens,
			KnownUSD: used.CostUSD, CostUnknown: used.CostUSD == 0 && used.InputTokens+used.OutputTokens > 0, Models: []string{model},
		})
	}
	return &sum
}

// claudeParser remembers what later lines refer to.
type claudeParser struct {
	// calls are the tool calls that await their results, by id.
	calls     map[string]string
	messageID string
	errorKind string
	limited   bool
	resetAt   time.Time
}

func (claude) parser() func([]byte) event {
	return (&claudeParser{calls: map[string]string{}}).parse
}

func (p *claudeParser) parse(data []byte) (e event) {
	var line claudeLine
	if !decode(data, &line) {
		return e
	}
	switch line.Type {
	case "system":
		if line.Subtype == "api_retry" {
			e.notice = "retrying after " + line.Error
		}
		if line.Subtype == "init" {
			e.thread, e.working = line.SessionID, true
		}
		for _, server := range line.Servers {
			if server.Status == "failed" {
				e.troubles = trouble("MCP server "+server.Name, "it did not start")
			}
		}
	case "rate_limit_event":
		p.limited, p.resetAt = line.Limit.Status == "rejected", time.Unix(line.Limit.ResetsAt, 0)
		e.informsEnd = true
	case "assistant":
		if line.Error == "" && line.Message.Model != "<synthetic>" {
			e = p.assistant(line)
		}
		e.informsEnd = line.Error != p.errorKind
		p.errorKind = line.Error
	case "user":
		for _, block := range line.Message.Content {
			if block.IsError {
				e.troubles = append(e.troubles, trouble(cmp.Or(p.calls[block.ToolUseID], "tool"), block.Content.text())...)
			}
			delete(p.calls, block.ToolUseID)
		}
	case "result":
		e.end = p.result(line)
	}
	return e
}

func (p *claudeParser) assistant(line claudeLine) event {
	message := line.Message
	e := event{working: true, replied: true, said: message.Content.text()}
	for _, block := range message.Content {
		if block.Type == "tool_use" {
			p.calls[block.ID] = block.Input.describe(block.Name)
			e.calls = append(e.calls, p.calls[block.ID])
		}
	}
	// Each block of a message repeats its usage as it stood when the message began.
	if message.ID != p.messageID {
		p.messageID = message.ID
		e.used = &usage.Usage{
			InputTokens: message.Usage.Input, OutputTokens: message.Usage.Output,
			CacheReadTokens: message.Usage.CacheRead, CacheWriteTokens: message.Usage.CacheWrite,
			CostUnknown: true, TokensUnknown: true, Models: []string{message.Model},
		}
	}
	return e
}

func (p *claudeParser) result(line claudeLine) *ending {
	end := &ending{used: line.Own.sum(), totals: line.Totals.sum()}
	if !line.IsError && line.Subtype == "success" {
		end.class, end.reply = Answered, line.Result
		return end
	}
	end.message = cmp.Or(line.Result, strings.Join(line.Errors, "; "), line.Subtype)
	switch {
	case p.errorKind == "" && line.TerminalReason != "api_error" && line.APIStatus == 0:
		end.class = Spent
		if strings.HasPrefix(line.TerminalReason, "aborted") {
			end.class = Transient
		}
	case line.APIError == "usage_limit_reached", p.limited && p.errorKind == "rate_limit":
		end.class, end.resetAt = Limited, func(time.Time) time.Time { return p.resetAt }
	case p.errorKind == "authentication_failed", p.errorKind == "billing_error":
		end.class = Rejected
	case line.APIStatus == 0 && (p.errorKind == "invalid_request" || p.errorKind == "max_output_tokens"):
		end.class = Spent
	default:
		end.class = classify(line.APIStatus, end.message)
	}
	return end
}

func (claude) history(home, threadID string) string {
	return newest(home, "projects/*/"+threadID+".jsonl")
}

func (claude) recall(line []byte) memory {
	var entry struct{ Type, UUID string }
	if decode(line, &entry) && entry.Type == "user" {
		return memory{mark: entry.UUID}
	}
	return memory{}
}
