package harness

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/model/usage"
)

// codexLine is a line of codex exec --json.
type codexLine struct {
	Type, Message string
	ThreadID      string `json:"thread_id"`
	Error         struct{ Message string }
	Usage         codexTokens
	Item          struct {
		Type, Text, Status, Tool string
		toolInput
		Arguments toolInput
		Output    string `json:"aggregated_output"`
		ExitCode  int    `json:"exit_code"`
		Changes   []struct{ Path string }
		Error     struct{ Message string }
		Result    struct{ Content content }
	}
}

type codexTokens struct {
	// Input includes the cached ones.
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cached_input_tokens"`
	CacheWrite int64 `json:"cache_write_input_tokens"`
}

func (t codexTokens) usage() *usage.Usage {
	return &usage.Usage{
		InputTokens: max(0, t.Input-t.CacheRead-t.CacheWrite), OutputTokens: t.Output,
		CacheReadTokens: t.CacheRead, CacheWriteTokens: t.CacheWrite,
		CostUnknown: true, TokensUnknown: t.Input+t.Output == 0,
	}
}

func (codex) parser() func([]byte) event {
	var reply string
	return func(data []byte) (e event) {
		var line codexLine
		if !decode(data, &line) {
			return e
		}
		switch line.Type {
		case "thread.started":
			e.thread = line.ThreadID
		case "turn.started":
			e.working = true
		case "item.started", "item.completed":
			if e = line.item(); e.said != "" {
				reply, e.informsEnd = e.said, true
			}
		case "error":
			if strings.HasPrefix(line.Message, "Reconnecting") { // any other comes again in turn.failed
				e.notice = line.Message
			}
		case "turn.completed":
			e.replied, e.end = true, &ending{class: Answered, reply: reply, totals: line.Usage.usage()}
		case "turn.failed":
			e.end = &ending{class: classify(0, line.Error.Message), message: line.Error.Message}
			e.end.resetAt = func(now time.Time) time.Time { return codexReset(line.Error.Message, now) }
		}
		return e
	}
}

func (line codexLine) item() event {
	item, e := line.Item, event{replied: true}
	var call, problem string
	switch item.Type {
	case "error":
		return event{} // a warning of Codex's own
	case "agent_message":
		e.said = item.Text
		return e
	case "command_execution":
		call, problem = item.describe("shell"), fmt.Sprintf("exit code %d: %s", item.ExitCode, item.Output)
	case "mcp_tool_call":
		call, problem = item.Arguments.describe(item.Tool), cmp.Or(item.Error.Message, item.Result.Content.text())
	case "web_search":
		call = item.describe("search")
	case "file_change":
		call, problem = "edit", "not applied"
		for _, change := range item.Changes {
			call = clip(call+" "+change.Path, maxDetail)
		}
	default:
		return e
	}
	if line.Type == "item.started" {
		e.calls = []string{call}
	} else if item.Status == "failed" || item.Status == "declined" {
		e.troubles = trouble(call, problem)
	}
	return e
}

// codexReset reads "try again at 6:43 AM", or "at Jan 3rd, 2027 6:43 AM" for
// another day. Codex gives the end of a limit in no other form.
func codexReset(message string, now time.Time) time.Time {
	match := regexp.MustCompile(`[Tt]ry again at (?:(\w{3} \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`).FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	const day = "Jan 2, 2006"
	reset, _ := time.ParseInLocation(day+" 3:04 PM", cmp.Or(match[1]+match[2], now.Format(day))+" "+match[3], now.Location())
	return reset
}

func (codex) history(home, threadID string) string {
	return newest(home, "sessions/*/*/*/rollout-*-"+threadID+".jsonl")
}

// recall also supplies what stdout lacks: the model, the tokens of a turn that failed, and denials.
func (codex) recall(line []byte) memory {
	var entry struct {
		Type    string
		Payload struct {
			Role, Model     string
			Content, Output content
			Usage           codexTokens
		}
	}
	switch payload := &entry.Payload; {
	case !decode(line, &entry):
	case entry.Type == "response_item" && payload.Role == "user":
		return memory{mark: markOf(payload.Content.text())}
	case payload.Output != nil:
		return memory{troubles: codexDenial(payload.Output.text())}
	case entry.Type == "token_usage_record":
		used := payload.Usage.usage()
		if payload.Model != "" {
			used.Models = []string{payload.Model}
		}
		return memory{used: used}
	}
	return memory{}
}

// codexDenial recognises a command that the sandbox stopped, for which Codex prints no event.
func codexDenial(result string) []string {
	header, output, _ := strings.Cut(result, "\nOutput:\n")
	failed := strings.Contains(header, "exited with code") && !strings.Contains(header, "exited with code 0")
	if failed && mentions(output, "read-only file system", "permission denied", "operation not permitted") {
		return trouble("shell, denied", output)
	}
	return nil
}
