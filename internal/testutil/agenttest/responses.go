package agenttest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// responsesAPI is OpenAI's, which Codex calls.
type responsesAPI struct{}

func (responsesAPI) parse(body []byte) (Request, error) {
	var sent struct {
		Model, Instructions string
		Input               []struct {
			Type, Role, Name string
			Content, Output  content
		}
	}
	if err := json.Unmarshal(body, &sent); err != nil {
		return Request{}, fmt.Errorf("decode a Responses request: %w", err)
	}
	request := Request{CLI: Codex, Model: sent.Model, System: sent.Instructions}
	for _, item := range sent.Input {
		switch item.Type {
		case "message":
			for _, block := range item.Content {
				request.add(item.Role, block.Text)
			}
		case "function_call", "custom_tool_call":
			request.History = append(request.History, Message{Call, item.Name})
		case "function_call_output", "custom_tool_call_output":
			request.History = append(request.History, Message{Result, item.Output.String()})
		}
	}
	return request, nil
}

func (responsesAPI) answer(w http.ResponseWriter, _ Request, reply Reply, id string) {
	send(w, "response.created", `,"response":{"id":"resp_%s"}`, id)
	call := func(namespace, name, arguments string) {
		send(w, "response.output_item.done",
			`,"item":{"type":"function_call","call_id":"call_%s",%s"name":%q,"arguments":%s}`,
			id, namespace, name, asJSON(arguments))
	}
	run := func(command string) { call("", "exec_command", asJSON(map[string]string{"cmd": command})) }
	switch reply.action {
	case say:
		send(w, "response.output_item.done",
			`,"item":{"type":"message","id":"msg_%s","role":"assistant","content":[{"type":"output_text","text":%s}]}`,
			id, asJSON(reply.text))
	case write:
		run(fmt.Sprintf(`mkdir -p "$(dirname %s)" && printf %%s %s > %[1]s`, quote(reply.path), quote(reply.text)))
	case read:
		run("cat " + quote(reply.path))
	case tool:
		if json.Valid([]byte(reply.text)) {
			call("", reply.name, reply.text)
		} else {
			send(w, "response.output_item.done", `,"item":{"type":"custom_tool_call","call_id":"call_%s","name":%q,"input":%s}`,
				id, reply.name, asJSON(reply.text))
		}
	case shell:
		run(reply.text)
	default:
		name, arguments := reply.delegation()
		call(`"namespace":"mcp__drover",`, name, arguments)
	}
	if reply.fault != CutStream {
		send(w, "response.completed", `,"response":{"id":"resp_%s","usage":{"input_tokens":%d,`+
			`"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"total_tokens":%d}}`,
			id, reply.input().all(), reply.input().read, OutputTokens, reply.input().all()+OutputTokens)
	}
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func (responsesAPI) refuse(w http.ResponseWriter, reply Reply) {
	status, kind, message, more := http.StatusInternalServerError, "server_error", "The server had an error", ""
	switch reply.fault {
	case BadLogin:
		status, kind, message = http.StatusUnauthorized, "invalid_api_key", "Incorrect API key provided"
	case NoCredit:
		status, kind, message = http.StatusTooManyRequests, "insufficient_quota", "You exceeded your current quota"
	case BadRequest:
		status, kind, message = http.StatusBadRequest, "invalid_request_error", "The request is malformed."
	case Overloaded:
		status, kind, message = http.StatusServiceUnavailable, "server_is_overloaded", "The server is overloaded"
	case Flagged:
		status, kind, message = http.StatusBadRequest, "cyber_policy", "This request was flagged."
	case RateLimit:
		status, kind, message = http.StatusTooManyRequests, "rate_limit_exceeded", "Rate limit reached"
	case UsageLimit:
		status, kind, message = http.StatusTooManyRequests, "usage_limit_reached", "The usage limit has been reached"
		if !reply.until.IsZero() {
			more = fmt.Sprintf(`,"plan_type":"plus","resets_at":%d`, reply.until.Unix())
		}
	}
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"error":{"type":%q,"code":%[1]q,"message":%q%s}}`, kind, message, more)
}
