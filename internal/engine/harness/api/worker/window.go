package worker

import (
	"encoding/json"
	"iter"
	"slices"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/api/chat"
	"github.com/drover-cli/drover/internal/engine/harness/api/journal"
	"github.com/drover-cli/drover/internal/model/usage"
)

// This file keeps a conversation within the context window, by dropping the bulk of its oldest tool calls.
// That costs no request, and the model can make any of them again. Each trim loses the provider's cache,
// so it makes room for many requests.

const (
	// A trim is due at fullPercent of the window, and goes down to trimmedPercent.
	fullPercent    = 80
	trimmedPercent = 45

	// bulky is the size in bytes above which a result or an argument is worth dropping.
	bulky = 200
	// callOverhead is about what frames a call and its result, in bytes.
	callOverhead = 60
)

const droppedResult = "[Dropped to fit the context window. If you need it, call again, for less at once.]"

// room is what is known of the context window.
type room struct {
	window int64
	// trimmed is how many calls have lost their bulk.
	trimmed int
	// tokens is the provider's last count of the conversation, when that had so many bytes.
	tokens, bytes int64
}

// measure takes in the usage of a request for the conversation as it stands.
func (c *conversation) measure(used usage.Usage) {
	used = harness.Credible(used)
	if !used.TokensUnknown {
		c.room.tokens, c.room.bytes = used.KnownTokens()-used.OutputTokens, c.bytes()
	}
}

// tokens estimates the input of the next request. A server that cuts its input silently reports too few.
func (c *conversation) tokens() int64 {
	bytes := c.bytes()
	return max(bytes/chat.ManyBytesPerToken, c.room.tokens+(bytes-c.room.bytes)/chat.FewBytesPerToken)
}

func (c *conversation) prefixBytes() int {
	size := len(c.system)
	for _, tool := range c.tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return size
}

func (c *conversation) bytes() int64 {
	size := c.prefixBytes()
	for _, message := range c.messages {
		size += len(message.Lead) + len(message.Text)
	}
	for call, result := range c.exchanges() {
		size += callOverhead + len(call.Arguments) + len(result.Text)
	}
	return int64(size)
}

// exchanges yields each answered call with its result, oldest first.
func (c *conversation) exchanges() iter.Seq2[*chat.Call, *chat.Result] {
	return func(yield func(*chat.Call, *chat.Result) bool) {
		for i, message := range c.messages {
			for j := range message.Results {
				if !yield(&c.messages[i-1].Calls[j], &message.Results[j]) {
					return
				}
			}
		}
	}
}

// trimToFit returns the trim that is due, or nil.
func (c *conversation) trimToFit() *journal.Trim {
	if c.tokens() <= c.room.window*fullPercent/100 {
		return nil
	}
	return c.trimFor(c.room.window)
}

// trimAfterOverflow takes the window to be smaller than the conversation. It returns nil if nothing can be dropped.
func (c *conversation) trimAfterOverflow() *journal.Trim {
	window := min(c.room.window, c.tokens()) * 9 / 10
	trim := c.trimFor(window)
	if trim != nil {
		trim.Window = window
	}
	return trim
}

// trimFor spares the results that the model has yet to see, unless there is no room for them.
func (c *conversation) trimFor(window int64) *journal.Trim {
	total := 0
	for range c.exchanges() {
		total++
	}
	seen := total - len(c.messages[len(c.messages)-1].Results)
	before := c.tokens()
	tokens, calls := before, 0
	for call, result := range c.exchanges() {
		target := window * trimmedPercent / 100
		if calls >= seen {
			target = window * fullPercent / 100
		}
		if tokens <= target {
			break
		}
		calls++
		if calls > c.room.trimmed {
			arguments, text := withoutBulk(*call, *result)
			tokens -= int64(len(call.Arguments)+len(result.Text)-len(arguments)-len(text)) / chat.FewBytesPerToken
		}
	}
	if tokens >= before {
		return nil
	}
	return &journal.Trim{Calls: calls}
}

func (c *conversation) trim(trim journal.Trim) {
	calls := 0
	for call, result := range c.exchanges() {
		calls++
		if calls > c.room.trimmed && calls <= trim.Calls {
			call.Arguments, result.Text = withoutBulk(*call, *result)
		}
	}
	for i := range c.messages {
		c.messages[i].Trimmed = true
	}
	c.room.trimmed = trim.Calls
	if trim.Window > 0 {
		c.room.window = trim.Window
	}
}

func (c *conversation) hasUntrimmedReasoning() bool {
	return slices.ContainsFunc(c.messages, func(m chat.Message) bool { return len(m.Reasoning) > 0 && !m.Trimmed })
}

// withoutBulk leaves a delegation whole, since its result was paid for.
func withoutBulk(call chat.Call, result chat.Result) (arguments, text string) {
	if isDelegation(call.Name) {
		return call.Arguments, result.Text
	}
	text = result.Text
	if len(text) > bulky {
		text = droppedResult
	}
	if len(call.Arguments) <= bulky {
		return call.Arguments, text
	}
	object, _ := call.Object()
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(object, &fields) // it is an object
	for name, value := range fields {
		if len(value) > bulky && name != "path" {
			fields[name] = json.RawMessage(`"[dropped]"`)
		}
	}
	shorter, _ := json.Marshal(fields) // its parts were read as JSON
	return string(shorter), text
}
