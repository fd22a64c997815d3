package agenttest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// What every reply of the model consumes.
const (
	InputTokens     = 100 // without the cached ones
	CacheReadTokens = 10
	OutputTokens    = 20
)

// Model is a scripted provider on loopback. It serves the Anthropic Messages
// API and OpenAI's Responses and Chat Completions APIs. Its error bodies follow the providers'
// formats, and are not recordings.
type Model struct {
	// URL has no path; the APIs are below /v1.
	URL string

	script   Script
	closing  chan struct{}
	mu       sync.Mutex
	requests []Request
}

// api is one provider's wire format.
type api interface {
	parse(body []byte) (Request, error)
	answer(w http.ResponseWriter, request Request, reply Reply, id string)
	refuse(w http.ResponseWriter, reply Reply)
}

// NewModel serves script until the test ends.
func NewModel(t testing.TB, script Script) *Model {
	model, stop := Serve(script, func(err error) { t.Error(err) })
	t.Cleanup(stop)
	return model
}

// Serve is NewModel outside a test. unreadable is told of each request that the model cannot read.
func Serve(script Script, unreadable func(error)) (model *Model, stop func()) {
	model = &Model{script: script, closing: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := model.serve(w, r); err != nil {
			unreadable(fmt.Errorf("the mock model cannot read %s: %w", r.URL, err))
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	}))
	model.URL = server.URL
	return model, func() {
		close(model.closing)
		server.CloseClientConnections()
		server.Close()
	}
}

// Requests returns the calls so far, oldest first.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Last returns the latest call, or a zero Request.
func (m *Model) Last() Request {
	if requests := m.Requests(); len(requests) > 0 {
		return requests[len(requests)-1]
	}
	return Request{}
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) error {
	var provider api
	switch r.Method + " " + r.URL.Path {
	case "POST /v1/messages":
		provider = messagesAPI{}
	case "POST /v1/chat/completions":
		provider = completionsAPI{}
	case "POST /v1/responses":
		provider = responsesAPI{}
	case "POST /oauth/token":
		// Codex asks for a new token when its login is refused.
		http.Error(w, `{"error":{"code":"refresh_token_expired"}}`, http.StatusUnauthorized)
		return nil
	default:
		// The server is the CLIs' proxy too, so this also refuses every other host.
		http.NotFound(w, r)
		return nil
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil // the CLI was ended while it sent
	}
	request, err := provider.parse(body)
	if err != nil {
		return err
	}
	request.Body, request.Header = string(body), r.Header
	request.Credential = r.Header.Get("X-Api-Key")
	if request.Credential == "" {
		request.Credential = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	}
	m.mu.Lock()
	m.requests = append(m.requests, request)
	id := fmt.Sprintf("%06d", len(m.requests))
	m.mu.Unlock()

	reply := m.script(request)
	if reply.raw != nil {
		reply.raw.ServeHTTP(w, r)
		return nil
	}
	switch reply.fault {
	case "", CutStream:
		w.Header().Set("Content-Type", "text/event-stream")
		provider.answer(w, request, reply, id)
	case Stall:
		select {
		case <-r.Context().Done():
		case <-m.closing:
		}
	default:
		w.Header().Set("Content-Type", "application/json")
		provider.refuse(w, reply)
	}
	return nil
}

// send writes one server-sent event. Fields is the rest of its JSON object.
func send(w io.Writer, kind, fields string, args ...any) {
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fmt.Sprintf(fields, args...))
}

func asJSON(value any) string {
	data, _ := json.Marshal(value) // only strings and tasks come here
	return string(data)
}

// content is a string or a list of blocks, as both APIs allow.
type content []block

type block struct {
	Type, Text, Name string
	Content          content
	// Thinking and Signature are those of a thinking block.
	Thinking, Signature string
}

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Type: "text", Text: text}}
		return nil
	}
	if err := json.Unmarshal(data, (*[]block)(c)); err != nil {
		return fmt.Errorf("decode the content of a message: %w", err)
	}
	return nil
}

func (c content) String() string {
	var parts []string
	for _, block := range c {
		parts = append(parts, block.Text)
	}
	return strings.Join(parts, "\n")
}

// add files text under its role, apart from what a CLI adds in the user's name.
func (r *Request) add(role, text string) {
	openings := []string{"<system-reminder>", "<environment_context>", "<turn_aborted>", "# AGENTS.md instructions"}
	injected := slices.ContainsFunc(openings,
		func(prefix string) bool { return strings.HasPrefix(text, prefix) })
	if Role(role) == Assistant || Role(role) == Human && !injected {
		r.History = append(r.History, Message{Role(role), text})
	} else {
		r.System += text + "\n"
	}
}

// delegation returns the name and arguments of a call of one of drover's tools.
func (r Reply) delegation() (name, arguments string) {
	if r.action == delegateAsync {
		return "delegate_async", asJSON(r.tasks[0])
	}
	return "delegate", `{"tasks":` + asJSON(r.tasks) + `}`
}
