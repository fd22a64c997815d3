package provider

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/drover-cli/drover/internal/engine/harness/api/chat"
	"github.com/drover-cli/drover/internal/model/usage"
)

// This file adds up the chunks of a Chat Completions stream. The SDK's accumulator drops the fields
// of other servers, and trusts indexes and types that local ones get wrong.

// reasoning has the fields in which servers give a model's reasoning, and want it back.
type reasoning struct {
	Content string   `json:"reasoning_content,omitempty"` // llama.cpp, DeepSeek
	Text    string   `json:"reasoning,omitempty"`         // Ollama, vLLM
	Details []detail `json:"reasoning_details,omitempty"` // OpenRouter
}

// detail is one block of OpenRouter's reasoning.
type detail struct {
	Type      string `json:"type"`
	Index     int    `json:"index"`
	ID        string `json:"id,omitempty"`
	Format    string `json:"format,omitempty"`
	Text      string `json:"text,omitempty"`
	Summary   string `json:"summary,omitempty"`
	Data      string `json:"data,omitempty"`
	Signature string `json:"signature,omitempty"`
}

type partialCall struct {
	index     int64
	call      chat.Call
	arguments strings.Builder
}

// chunkSum is a reply as far as it has come.
type chunkSum struct {
	any                    bool
	model, finish          string
	text, refusal          strings.Builder
	reasonContent, reasons strings.Builder
	details                []detail
	calls                  []*partialCall
	used                   gjson.Result
}

func (s *chunkSum) add(raw string) {
	chunk := gjson.Parse(raw)
	s.model = cmp.Or(chunk.Get("model").Str, s.model)
	if used := chunk.Get("usage"); used.IsObject() {
		s.used = used
	}
	choice := chunk.Get("choices.0")
	s.any = s.any || choice.Exists()
	s.finish = cmp.Or(choice.Get("finish_reason").Str, s.finish)
	delta := choice.Get("delta")
	if !delta.Exists() {
		delta = choice.Get("message")
	}
	s.text.WriteString(delta.Get("content").Str)
	s.refusal.WriteString(delta.Get("refusal").Str)
	s.reasonContent.WriteString(delta.Get("reasoning_content").Str)
	s.reasons.WriteString(delta.Get("reasoning").Str)
	for _, piece := range delta.Get("reasoning_details").Array() {
		s.addDetail(piece)
	}
	for _, piece := range delta.Get("tool_calls").Array() {
		s.addCall(piece)
	}
}

// bytes is how much the model has written.
func (s *chunkSum) bytes() int {
	size := s.text.Len() + s.reasonContent.Len() + s.reasons.Len()
	for _, partial := range s.calls {
		size += partial.arguments.Len()
	}
	return size
}

// addDetail joins the pieces of a text, since its signature is for the whole.
func (s *chunkSum) addDetail(piece gjson.Result) {
	var next detail
	_ = json.Unmarshal([]byte(piece.Raw), &next) // a field of another type leaves the rest filled
	if len(s.details) > 0 && next.Data == "" {
		last := &s.details[len(s.details)-1]
		if last.Type == next.Type && last.Index == next.Index {
			last.Text += next.Text
			last.Summary += next.Summary
			last.Signature = cmp.Or(next.Signature, last.Signature)
			return
		}
	}
	s.details = append(s.details, next)
}

func (s *chunkSum) addCall(piece gjson.Result) {
	id, name := piece.Get("id").Str, piece.Get("function.name").Str
	partial := s.continued(piece.Get("index").Int(), id, name)
	partial.call.ID = cmp.Or(partial.call.ID, id)
	partial.call.Name = cmp.Or(partial.call.Name, name)
	// String also gives the text of arguments that come as an object.
	partial.arguments.WriteString(piece.Get("function.arguments").String())
	if extra := piece.Get("extra_content"); extra.IsObject() { // Gemini's signature
		partial.call.Extra = json.RawMessage(extra.Raw)
	}
}

// continued returns the call that a piece belongs to. Some servers number every call 0, so
// another ID begins a new one, and so does a name after complete arguments.
func (s *chunkSum) continued(index int64, id, name string) *partialCall {
	for _, partial := range slices.Backward(s.calls) {
		if partial.index != index {
			continue
		}
		otherID := id != "" && id != partial.call.ID
		if name == "" || partial.call.Name == "" || !otherID && !gjson.Valid(partial.arguments.String()) {
			return partial
		}
		break
	}
	s.calls = append(s.calls, &partialCall{index: index})
	return s.calls[len(s.calls)-1]
}

func (s *chunkSum) reply(request chat.Request) (chat.Reply, error) {
	message := chat.Message{FromModel: true, Text: s.text.String()}
	for _, partial := range s.calls {
		partial.call.Arguments = plainArguments(partial.arguments.String())
		message.Calls = append(message.Calls, partial.call)
	}
	if calls := callsInText(message.Text, request.Tools); len(message.Calls) == 0 && len(calls) > 0 {
		message.Text, message.Calls = "", calls
	}
	thought := reasoning{Content: s.reasonContent.String(), Text: s.reasons.String(), Details: s.details}
	if thought.Content != "" || thought.Text != "" || len(thought.Details) > 0 {
		message.Reasoning, _ = json.Marshal(thought) // strings always encode
	}
	reply := chat.Reply{Message: message, Stop: chat.Complete, Usage: s.usage()}
	switch {
	case s.finish == "content_filter":
		return reply, &chat.Fault{Kinds: []string{s.finish}, Message: "the provider's filter withheld the reply"}
	case s.refusal.Len() > 0:
		return reply, &chat.Fault{Kinds: []string{"refusal"}, Message: "the model declined to answer"}
	case s.finish == "length":
		reply.Stop = chat.CutOff
	}
	return reply, nil
}

// plainArguments reads arguments that are left out, or encoded twice.
func plainArguments(text string) string {
	if strings.TrimSpace(text) == "" {
		return "{}"
	}
	var inner string
	if json.Unmarshal([]byte(text), &inner) == nil {
		return cmp.Or(inner, "{}")
	}
	return text
}

// callsInText reads the calls that a local server has passed on as text. It finds none unless the
// whole text is calls of known tools, so an answer that quotes one stays an answer.
func callsInText(text string, tools []chat.Tool) (calls []chat.Call) {
	for rest := text; ; {
		rest = trimWrapping(rest)
		if rest == "" {
			return calls
		}
		var written struct {
			Name                  string
			Arguments, Parameters json.RawMessage
		}
		decoder := json.NewDecoder(strings.NewReader(rest))
		err := decoder.Decode(&written)
		arguments := cmp.Or(string(written.Arguments), string(written.Parameters))
		known := slices.ContainsFunc(tools, func(tool chat.Tool) bool { return tool.Name == written.Name })
		if err != nil || !known || arguments == "" {
			return nil
		}
		calls = append(calls, chat.Call{Name: written.Name, Arguments: plainArguments(arguments)})
		rest = rest[decoder.InputOffset():]
	}
}

func trimWrapping(text string) string {
	for _, wrapping := range []string{"</tool_call>", "<tool_call>", "```json", "```"} {
		text = strings.TrimPrefix(strings.TrimSpace(text), wrapping)
	}
	return strings.TrimSpace(text)
}

func (s *chunkSum) usage() usage.Usage {
	prompt := s.used.Get("prompt_tokens").Int()
	used := usage.Usage{
		CacheReadTokens:  s.used.Get("prompt_tokens_details.cached_tokens").Int(),
		CacheWriteTokens: s.used.Get("prompt_tokens_details.cache_write_tokens").Int(),
		// Gemini counts reasoning in the total alone.
		OutputTokens: max(s.used.Get("completion_tokens").Int(), s.used.Get("total_tokens").Int()-prompt),
	}
	used.InputTokens = max(0, prompt-used.CacheReadTokens-used.CacheWriteTokens)
	// No request has an empty prompt, so zeros are a server's way of not counting.
	used.TokensUnknown = prompt == 0
	cost := s.used.Get("cost") // OpenRouter
	used.KnownUSD, used.CostUnknown = cost.Num, cost.Type != gjson.Number
	if s.used.Get("is_byok").Bool() {
		// With the user's own key behind it, that is only OpenRouter's fee.
		upstream := s.used.Get("cost_details.upstream_inference_cost")
		used.KnownUSD += upstream.Num
		used.CostUnknown = used.CostUnknown || upstream.Type != gjson.Number
	}
	if s.model != "" {
		used.Models = []string{s.model}
	}
	return used
}
