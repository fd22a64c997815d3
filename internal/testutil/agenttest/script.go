package agenttest

import (
	"net/http"
	"slices"
	"time"
)

// Script plays the model. It may be called concurrently, and it may block.
type Script func(Request) Reply

// Request is one call of the model API, in the same terms for every CLI.
type Request struct {
	CLI   CLI
	Model string
	// Credential is the API key or token that came with it.
	Credential string
	// Header has all the headers.
	Header http.Header
	// System is all that the CLI sent besides the conversation: its prompt, instructions and reminders.
	System string
	// History is the conversation so far.
	History []Message
	// Body is the request as it came.
	Body string
}

// Role says who a Message is from.
type Role string

// The parties to a conversation. The text of a Call is a tool's name, and that of a Result the tool's output.
const (
	Human     Role = "user"
	Assistant Role = "assistant"
	Call      Role = "call"
	Result    Role = "result"
)

// Message is one entry of a conversation.
type Message struct {
	Role Role
	Text string
}

// Prompts are the user's turns, oldest first.
func (r Request) Prompts() []string { return texts(r.History, Human) }

// Prompt is the user's latest turn.
func (r Request) Prompt() string {
	if prompts := r.Prompts(); len(prompts) > 0 {
		return prompts[len(prompts)-1]
	}
	return ""
}

// Results are the outputs of the tools called since the latest prompt.
func (r Request) Results() []string {
	for i, message := range slices.Backward(r.History) {
		if message.Role == Human {
			return texts(r.History[i:], Result)
		}
	}
	return nil
}

func texts(history []Message, role Role) (found []string) {
	for _, message := range history {
		if message.Role == role {
			found = append(found, message.Text)
		}
	}
	return found
}

// Steps answers every prompt with these replies in order, moving on with each
// tool result. The last one repeats.
func Steps(replies ...Reply) Script {
	return func(request Request) Reply { return request.Step(replies...) }
}

// Step picks the reply that Steps would, for a script that computes its replies.
func (r Request) Step(replies ...Reply) Reply { return replies[min(len(r.Results()), len(replies)-1)] }

// Reply is what the model does next.
type Reply struct {
	action           action
	text, path, name string
	tasks            []Task
	fault            Fault
	until            time.Time
	raw              http.Handler
	// others are more calls in the same reply, and thought is the reasoning before it.
	others  []Reply
	thought string
	// billed is nil for the usual tokens.
	billed *inputTokens
}

// inputTokens are those of a request, by what the provider's cache did with them.
type inputTokens struct{ plain, written, read int }

// Billed has the reply report these input tokens instead of the usual ones.
func (r Reply) Billed(plain, written, read int) Reply {
	r.billed = &inputTokens{plain, written, read}
	return r
}

func (r Reply) input() inputTokens {
	if r.billed == nil {
		return inputTokens{plain: InputTokens, read: CacheReadTokens}
	}
	return *r.billed
}

func (t inputTokens) all() int { return t.plain + t.written + t.read }

type action int

const (
	say action = iota
	write
	read
	shell
	tool
	delegate
	delegateAsync
)

// Task is work for another agent.
type Task struct {
	Agent string `json:"agent"`
	Task  string `json:"task"`
}

// Say ends the turn with a message.
func Say(text string) Reply { return Reply{text: text} }

// Write writes a file with the CLI's tool. A relative path is in the output folder.
func Write(path, content string) Reply { return Reply{action: write, path: path, text: content} }

// Read reads a file with the CLI's tool.
func Read(path string) Reply { return Reply{action: read, path: path} }

// Shell runs a command, also if the CLI offered no shell.
func Shell(command string) Reply { return Reply{action: shell, text: command} }

// Tool calls a tool by one CLI's own name for it, with arguments in JSON.
// Other arguments call one of Codex's free-form tools.
func Tool(name, arguments string) Reply { return Reply{action: tool, name: name, text: arguments} }

// Together makes several calls in one reply. Codex gets only the first.
func Together(first Reply, others ...Reply) Reply {
	first.others = others
	return first
}

// After has the built-in worker's model reason before the reply, and want that reasoning back.
func (r Reply) After(thought string) Reply {
	r.thought = thought
	return r
}

// parts are the reply's calls, or its text.
func (r Reply) parts() []Reply { return append([]Reply{r}, r.others...) }

// Delegate calls drover's delegate tool.
func Delegate(tasks ...Task) Reply { return Reply{action: delegate, tasks: tasks} }

// DelegateAsync calls drover's delegate_async tool.
func DelegateAsync(agent, task string) Reply {
	return Reply{action: delegateAsync, tasks: []Task{{agent, task}}}
}

// Fault is a way for the provider to fail.
type Fault string

// The faults. A CLI may try again by itself, so a script that wants a launch
// to fail keeps failing until the prompt changes.
const (
	BadLogin    Fault = "bad login"
	NoCredit    Fault = "no credit"
	RateLimit   Fault = "rate limit"
	UsageLimit  Fault = "usage limit" // with no word on when it ends; see LimitUntil
	ServerError Fault = "server error"
	Overloaded  Fault = "overloaded"
	Flagged     Fault = "flagged" // the provider's policy forbids the request
	BadRequest  Fault = "bad request"
	CutStream   Fault = "cut stream"
	Stall       Fault = "stall" // no answer until the CLI hangs up
)

// Fail answers with a fault.
func Fail(fault Fault) Reply { return Reply{fault: fault} }

// Raw leaves the whole response to a handler.
func Raw(handler http.Handler) Reply { return Reply{raw: handler} }

// LimitUntil answers with a usage limit that ends at the given time.
func LimitUntil(reset time.Time) Reply { return Reply{fault: UsageLimit, until: reset} }
