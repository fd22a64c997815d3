// Package chat has a conversation with a model in terms that all providers share.
package chat

import (
	"encoding/json"
	"time"

	"github.com/drover-cli/drover/internal/model/usage"
)

// The providers' APIs.
const (
	Anthropic = "anthropic" // Messages
	OpenAI    = "openai"    // Chat Completions
)

// Code has three to four bytes to a token.
const (
	FewBytesPerToken  = 3
	ManyBytesPerToken = 4
)

// Message is one party's turn to speak.
type Message struct {
	// FromModel is false of a prompt and of tools' results.
	FromModel bool `json:"from_model,omitempty"`
	// Lead goes before Text. It is the part of a prompt that other conversations may begin with too.
	Lead    string   `json:"lead,omitempty"`
	Text    string   `json:"text,omitempty"`
	Calls   []Call   `json:"calls,omitempty"`
	Results []Result `json:"results,omitempty"`
	// Reasoning is what the provider wants back with a reply, in its own form.
	Reasoning json.RawMessage `json:"reasoning,omitempty"`
	// Trimmed says that the conversation up to here is no longer as the model saw it.
	Trimmed bool `json:"-"`
}

// Call is the model's call of a tool.
type Call struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments are as the model wrote them, which may not be JSON.
	Arguments string `json:"arguments"`
	// Extra is what the provider wants back with the call.
	Extra json.RawMessage `json:"extra,omitempty"`
}

// Object returns the arguments, and false with an empty object if they are no JSON object.
func (c Call) Object() (json.RawMessage, bool) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(c.Arguments), &fields); err != nil || fields == nil {
		return json.RawMessage("{}"), false
	}
	return json.RawMessage(c.Arguments), true
}

// Result answers the Call with its ID.
type Result struct {
	ID     string `json:"id"`
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
}

// Tool describes a tool to the model.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// Request asks for the next reply.
type Request struct {
	System   string
	Tools    []Tool
	Messages []Message
	// MaxTokens bounds the reply. 0 leaves that to the server, which Anthropic's API does not allow.
	MaxTokens int64
}

// Stop says why a reply ended.
type Stop string

// The ends of a reply.
const (
	Complete   Stop = "complete"
	CutOff     Stop = "cut off"
	WindowFull Stop = "window full"
	// Broken is the end of a reply that came with a Fault.
	Broken Stop = "broken"
)

// Reply is the outcome of a request.
type Reply struct {
	Message Message     `json:"message,omitzero"`
	Stop    Stop        `json:"stop"`
	Usage   usage.Usage `json:"usage,omitzero"`
	// Began is true if the model produced anything.
	Began bool `json:"began,omitempty"`
	// Bytes is the size of what it wrote, reasoning included.
	Bytes int64  `json:"bytes,omitempty"`
	Fault *Fault `json:"fault,omitempty"`
}

// Fault is a provider's error, or the loss of the connection to it.
type Fault struct {
	// Status is the HTTP status, or 0.
	Status int `json:"status,omitempty"`
	// Kinds are the names that it goes by.
	Kinds   []string `json:"kinds,omitempty"`
	Message string   `json:"message"`
	// ResetAt is when the provider said to come back.
	ResetAt time.Time `json:"reset_at,omitzero"`
}

func (f *Fault) Error() string { return f.Message }
