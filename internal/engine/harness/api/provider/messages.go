package provider

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/drover-cli/drover/internal/engine/harness/api/chat"
	"github.com/drover-cli/drover/internal/model/usage"
)

// messages is Anthropic's Messages API.
type messages struct {
	Settings
	service anthropic.MessageService
}

// newMessages makes no client, which would look for logins of its own and link every other service.
func newMessages(settings Settings) *messages {
	options := []option.RequestOption{
		option.WithBaseURL(settings.BaseURL), option.WithMaxRetries(0),
		option.WithHTTPClient(newClient()), option.WithMiddleware(catchRefusal),
	}
	if settings.Key != "" {
		// The SDK sends a bearer token. Many gateways read only the older header.
		options = append(options, option.WithAPIKey(settings.Key), option.WithHeader("X-Api-Key", settings.Key))
	}
	return &messages{Settings: settings, service: anthropic.MessageService{Options: options}}
}

func (m *messages) stream(ctx context.Context, request chat.Request, progress func(int)) (chat.Reply, error) {
	events := m.service.NewStreaming(ctx, m.params(request))
	defer events.Close()
	var message anthropic.Message
	for events.Next() {
		event := events.Current()
		progress(len(event.Delta.Text) + len(event.Delta.Thinking) + len(event.Delta.PartialJSON))
		if err := message.Accumulate(event); err != nil {
			return chat.Reply{Usage: usedBy(message, false)}, fmt.Errorf("read the reply: %w", err)
		}
		if event.Type == "message_stop" {
			return replyOf(message)
		}
	}
	if message.StopReason != "" {
		return replyOf(message) // only the last event is missing, and the reply is paid for
	}
	err := events.Err()
	if event, ok := errors.AsType[*anthropic.Error](err); ok {
		err = faultIn(event.RawJSON())
	}
	return chat.Reply{Usage: usedBy(message, false)}, cmp.Or(err, errBrokenOff)
}

func (m *messages) params(request chat.Request) anthropic.MessageNewParams {
	params := anthropic.MessageNewParams{
		Model:        m.Model,
		MaxTokens:    request.MaxTokens,
		System:       []anthropic.TextBlockParam{{Text: request.System, CacheControl: breakpoint()}},
		ServiceTier:  anthropic.MessageNewParamsServiceTier(m.ServiceTier),
		OutputConfig: anthropic.OutputConfigParam{Effort: anthropic.OutputConfigEffort(m.Effort)},
	}
	for _, tool := range request.Tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.Schema),
		}})
	}
	ends := cachedEnds(request.Messages)
	for i, message := range request.Messages {
		if message.FromModel {
			params.Messages = append(params.Messages, anthropic.NewAssistantMessage(modelBlocks(message)...))
			continue
		}
		blocks := userBlocks(message)
		if i == 0 {
			*blocks[0].GetCacheControl() = breakpoint()
		}
		if slices.Contains(ends, i) {
			*blocks[len(blocks)-1].GetCacheControl() = breakpoint()
		}
		params.Messages = append(params.Messages, anthropic.NewUserMessage(blocks...))
	}
	return params
}

// breakpoint marks the end of a prefix to cache. A request may have four: here the system prompt,
// the first prompt's lead, and the cachedEnds.
func breakpoint() anthropic.CacheControlEphemeralParam {
	return anthropic.NewCacheControlEphemeralParam()
}

// cachedEnds are the last message, and the last of the request before, since the cache is
// searched only 20 blocks back from a breakpoint.
func cachedEnds(conversation []chat.Message) []int {
	last := len(conversation) - 1
	for i, message := range slices.Backward(conversation) {
		if message.FromModel {
			return []int{i - 1, last}
		}
	}
	return []int{last}
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// appendText leaves out a blank text, which the API refuses.
func appendText(blocks []anthropic.ContentBlockParamUnion, text string) []anthropic.ContentBlockParamUnion {
	if isBlank(text) {
		return blocks
	}
	return append(blocks, anthropic.NewTextBlock(text))
}

func userBlocks(message chat.Message) (blocks []anthropic.ContentBlockParamUnion) {
	for _, result := range message.Results {
		blocks = append(blocks, anthropic.NewToolResultBlock(result.ID, result.Text, result.Failed))
	}
	return appendText(appendText(blocks, message.Lead), message.Text)
}

// block is one of a reply that has thinking, which must come back unchanged and in its place.
// The calls are the message's own, in order.
type block struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	Signature string `json:"signature,omitempty"`
}

func modelBlocks(message chat.Message) (blocks []anthropic.ContentBlockParamUnion) {
	var layout []block
	// A signature covers all that came before it, so thinking cannot outlast a trim.
	if message.Trimmed || json.Unmarshal(message.Reasoning, &layout) != nil {
		layout = append([]block{{Type: "text", Text: message.Text}},
			slices.Repeat([]block{{Type: "tool_use"}}, len(message.Calls))...)
	}
	calls := message.Calls
	for _, b := range layout {
		switch b.Type {
		case "text":
			blocks = appendText(blocks, b.Text)
		case "thinking":
			blocks = append(blocks, anthropic.NewThinkingBlock(b.Signature, b.Text))
		case "redacted_thinking":
			blocks = append(blocks, anthropic.NewRedactedThinkingBlock(b.Text))
		case "tool_use":
			input, _ := calls[0].Object()
			blocks = append(blocks, anthropic.NewToolUseBlock(calls[0].ID, input, calls[0].Name))
			calls = calls[1:]
		}
	}
	return blocks
}

func replyOf(message anthropic.Message) (chat.Reply, error) {
	reply := chat.Reply{Message: messageOf(message.Content), Stop: chat.Complete, Usage: usedBy(message, true)}
	switch message.StopReason {
	case anthropic.StopReasonMaxTokens:
		reply.Stop = chat.CutOff
	case anthropic.StopReasonModelContextWindowExceeded:
		reply.Stop = chat.WindowFull
	case anthropic.StopReasonRefusal:
		return reply, &chat.Fault{Kinds: []string{"refusal"}, Message: "the model declined to answer"}
	default:
	}
	return reply, nil
}

func messageOf(content []anthropic.ContentBlockUnion) chat.Message {
	message := chat.Message{FromModel: true}
	var layout []block
	thought := false
	for _, b := range content {
		switch b.Type {
		case "text":
			message.Text += b.Text
			layout = append(layout, block{Type: b.Type, Text: b.Text})
		case "thinking", "redacted_thinking":
			thought = true
			layout = append(layout, block{Type: b.Type, Text: b.Thinking + b.Data, Signature: b.Signature})
		case "tool_use":
			message.Calls = append(message.Calls, chat.Call{ID: b.ID, Name: b.Name, Arguments: string(b.Input)})
			layout = append(layout, block{Type: b.Type})
		}
	}
	if thought {
		message.Reasoning, _ = json.Marshal(layout) // strings always encode
	}
	return message
}

// usedBy is what a message has reported. Unless it is whole, more may have been billed.
func usedBy(message anthropic.Message, whole bool) usage.Usage {
	said := message.Usage
	used := usage.Usage{
		InputTokens: said.InputTokens, OutputTokens: said.OutputTokens, CostUnknown: true,
		CacheReadTokens: said.CacheReadInputTokens, CacheWriteTokens: said.CacheCreationInputTokens,
	}
	used.TokensUnknown = !whole || used.KnownTokens() == 0
	if message.Model != "" {
		used.Models = []string{message.Model}
	}
	return used
}
