package agenttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// messagesAPI is Anthropic's, which Claude Code, Pi and the built-in worker call.
type messagesAPI struct{}

func (messagesAPI) parse(body []byte) (Request, error) {
	var sent struct {
		Model    string
		System   content
		Messages []struct {
			Role    string
			Content content
		}
	}
	if err := json.Unmarshal(body, &sent); err != nil {
		return Request{}, fmt.Errorf("decode a Messages request: %w", err)
	}
	request := Request{CLI: Claude, Model: sent.Model, System: sent.System.String()}
	if strings.Contains(request.System, "inside pi") {
		request.CLI = Pi
	}
	if strings.HasPrefix(request.System, builtInOpening) {
		request.CLI = API
		if err := checkMessages(body); err != nil {
			return Request{}, err
		}
	}
	for _, message := range sent.Messages {
		if request.CLI == API && Role(message.Role) == Human {
			message.Content = message.Content.joined()
		}
		for _, block := range message.Content {
			switch block.Type {
			case "thinking":
				if block.Signature != request.sign(block.Thinking) {
					return Request{}, errors.New("a thinking block, or the conversation before it, has changed")
				}
			case "text":
				request.add(message.Role, block.Text)
			case "tool_use":
				request.History = append(request.History, Message{Call, block.Name})
			case "tool_result":
				request.History = append(request.History, Message{Result, block.Content.String()})
			}
		}
	}
	return request, nil
}

func (a messagesAPI) answer(w http.ResponseWriter, request Request, reply Reply, id string) {
	send(w, "message_start", `,"message":{"id":"msg_%s","type":"message","role":"assistant","model":%q,"content":[],`+
		`"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":1}}`,
		id, request.Model, reply.input().plain, reply.input().read, reply.input().written)
	index := 0
	if reply.thought != "" {
		send(w, "content_block_start", `,"index":0,"content_block":{"type":"thinking","thinking":"","signature":""}`)
		send(w, "content_block_delta", `,"index":0,"delta":{"type":"thinking_delta","thinking":%s}`, asJSON(reply.thought))
		send(w, "content_block_delta", `,"index":0,"delta":{"type":"signature_delta","signature":%q}`,
			request.sign(reply.thought))
		send(w, "content_block_stop", `,"index":0`)
		index++
	}
	for _, part := range reply.parts() {
		a.sendBlock(w, request.CLI, part, index, id)
		if reply.fault == CutStream {
			return
		}
		send(w, "content_block_stop", `,"index":%d`, index)
		index++
	}
	stop := "tool_use"
	if reply.action == say {
		stop = "end_turn"
	}
	send(w, "message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stop, OutputTokens)
	send(w, "message_stop", "")
}

func (a messagesAPI) sendBlock(w http.ResponseWriter, cli CLI, part Reply, index int, id string) {
	if part.action == say {
		send(w, "content_block_start", `,"index":%d,"content_block":{"type":"text","text":""}`, index)
		for piece := range slices.Chunk([]rune(part.text), 1000) {
			send(w, "content_block_delta", `,"index":%d,"delta":{"type":"text_delta","text":%s}`,
				index, asJSON(string(piece)))
		}
		return
	}
	name, input := a.toolCall(cli, part)
	send(w, "content_block_start",
		`,"index":%d,"content_block":{"type":"tool_use","id":"toolu_%s%d","name":%q,"input":{}}`, index, id, index, name)
	send(w, "content_block_delta", `,"index":%d,"delta":{"type":"input_json_delta","partial_json":%s}`,
		index, asJSON(input))
}

func (messagesAPI) toolCall(cli CLI, reply Reply) (name, input string) {
	pathKey, prefix := "file_path", "mcp__drover__"
	if cli != Claude {
		pathKey, prefix = "path", ""
	}
	switch reply.action {
	case write:
		name, input = "Write", asJSON(map[string]string{pathKey: reply.path, "content": reply.text})
	case read:
		name, input = "Read", asJSON(map[string]string{pathKey: reply.path})
	case tool:
		return reply.name, reply.text
	case shell:
		name, input = "Bash", asJSON(map[string]string{"command": reply.text})
	default:
		name, input = reply.delegation()
		name = prefix + name
	}
	if cli != Claude {
		name = strings.ToLower(name)
	}
	return name, input
}

func (messagesAPI) refuse(w http.ResponseWriter, reply Reply) {
	status, kind, message := http.StatusInternalServerError, "api_error", "Internal server error"
	switch reply.fault {
	case BadLogin:
		status, kind, message = http.StatusUnauthorized, "authentication_error", "invalid x-api-key"
	case NoCredit:
		status, kind = http.StatusBadRequest, "invalid_request_error"
		message = "Your credit balance is too low to access the Anthropic API."
	case BadRequest:
		status, kind, message = http.StatusBadRequest, "invalid_request_error", "The request is malformed."
	case Overloaded:
		status, kind, message = 529, "overloaded_error", "Overloaded"
	case Flagged:
		status, kind, message = http.StatusBadRequest, "invalid_request_error", "Output blocked by content filtering policy"
	case RateLimit:
		status, kind, message = http.StatusTooManyRequests, "rate_limit_error", "Rate limit reached"
	case UsageLimit:
		status, kind, message = http.StatusTooManyRequests, "rate_limit_error", "Usage limit reached"
		w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
		w.Header().Set("Anthropic-Ratelimit-Unified-Representative-Claim", "five_hour")
		if !reply.until.IsZero() {
			w.Header().Set("Anthropic-Ratelimit-Unified-Reset", strconv.FormatInt(reply.until.Unix(), 10))
			w.Header().Set("Retry-After", strconv.Itoa(max(0, int(time.Until(reply.until).Seconds()))))
		}
	}
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":%q,"message":%q}}`, kind, message)
}
