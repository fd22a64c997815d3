package agenttest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// completionsAPI is OpenAI's Chat Completions, which the built-in worker calls.
type completionsAPI struct{}

type completionMessage struct {
	Role, Content string
	Reasoning     string `json:"reasoning_content"`
	CallID        string `json:"tool_call_id"`
	Calls         []struct {
		ID, Type string
		Function struct{ Name, Arguments string }
		Extra    json.RawMessage `json:"extra_content"`
	} `json:"tool_calls"`
}

func (completionsAPI) parse(body []byte) (Request, error) {
	var sent struct {
		Model         string
		Stream        bool
		StreamOptions struct {
			IncludeUsage bool `json:"include_usage"`
		} `json:"stream_options"`
		MaxTokens           int64  `json:"max_tokens"`
		MaxCompletionTokens int64  `json:"max_completion_tokens"`
		Effort              string `json:"reasoning_effort"`
		ServiceTier         string `json:"service_tier"`
		Messages            []completionMessage
		Tools               []struct {
			Type     string
			Function struct {
				Name, Description string
				Parameters        json.RawMessage
			}
		}
	}
	if err := decodeStrictly(body, &sent); err != nil {
		return Request{}, err
	}
	switch {
	case sent.Model == "" || !sent.Stream || !sent.StreamOptions.IncludeUsage:
		return Request{}, errors.New("a request needs a model, and this mock a stream with usage")
	case sent.MaxTokens != 0 && sent.MaxCompletionTokens != 0:
		return Request{}, errors.New("max_tokens and max_completion_tokens exclude each other")
	}
	request := Request{CLI: APIOpenAI, Model: sent.Model}
	var calls pairing
	var problems []error
	for _, tool := range sent.Tools {
		problems = append(problems, checkTool(tool.Function.Name, tool.Function.Parameters))
	}
	for _, message := range sent.Messages {
		problems = append(problems, message.addTo(&request, &calls))
	}
	return request, errors.Join(append(problems, calls.answered())...)
}

func (m completionMessage) addTo(request *Request, calls *pairing) error {
	if m.Role == "tool" {
		request.History = append(request.History, Message{Result, m.Content})
		return calls.result(m.CallID)
	}
	if m.Content == "" && len(m.Calls) == 0 {
		return errors.New("a message has neither content nor calls")
	}
	if m.Content != "" {
		request.add(m.Role, m.Content)
	}
	problems := []error{calls.answered()}
	for _, call := range m.Calls {
		request.History = append(request.History, Message{Call, call.Function.Name})
		problems = append(problems, calls.call(call.ID, call.Function.Name, []byte(call.Function.Arguments)))
	}
	return errors.Join(problems...)
}

func (completionsAPI) answer(w http.ResponseWriter, request Request, reply Reply, id string) {
	chunk := func(fields string, args ...any) {
		fmt.Fprintf(w, "data: {\"id\":\"chatcmpl-%s\",\"object\":\"chat.completion.chunk\",\"model\":%q,%s}\n\n",
			id, request.Model, fmt.Sprintf(fields, args...))
	}
	delta := func(fields string, args ...any) {
		chunk(`"choices":[{"index":0,"delta":{%s},"finish_reason":null}],"usage":null`, fmt.Sprintf(fields, args...))
	}
	delta(`"role":"assistant","content":"","reasoning_content":%s`, asJSON(reply.thought))
	finish := "stop"
	for i, part := range reply.parts() {
		if part.action == say {
			for piece := range slices.Chunk([]rune(part.text), 1000) {
				delta(`"content":%s`, asJSON(string(piece)))
			}
			continue
		}
		finish = "tool_calls"
		name, input := messagesAPI{}.toolCall(request.CLI, part)
		delta(`"tool_calls":[{"index":%d,"id":"call_%s%[1]d","type":"function","function":{"name":%[3]q,"arguments":""}}]`,
			i, id, name)
		for piece := range slices.Chunk([]rune(input), max(10, len(input)/20)) {
			delta(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, asJSON(string(piece)))
		}
	}
	if reply.fault == CutStream {
		return
	}
	chunk(`"choices":[{"index":0,"delta":{},"finish_reason":%q}],"usage":null`, finish)
	chunk(`"choices":[],"usage":{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},`+
		`"completion_tokens":%d,"total_tokens":%d}`,
		reply.input().all(), reply.input().read, OutputTokens, reply.input().all()+OutputTokens)
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func (completionsAPI) refuse(w http.ResponseWriter, reply Reply) {
	if !reply.until.IsZero() {
		w.Header().Set("Retry-After", strconv.Itoa(max(0, int(time.Until(reply.until).Seconds()))))
	}
	responsesAPI{}.refuse(w, reply)
}
