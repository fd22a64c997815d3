package api

import (
	"encoding/json"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
)

// Event is one line of the worker's stdout. It is for people and for the keeper; a launch is judged by its journal.
type Event struct {
	Type string `json:"type"`
	// Said is the model's text.
	Said string `json:"said,omitempty"`
	// Calls describe the tool calls that begin, and Troubles whatever went wrong.
	Calls    []string `json:"calls,omitempty"`
	Troubles []string `json:"troubles,omitempty"`
}

// The types of event.
const (
	EventRequest   = "request"
	EventStreaming = "streaming" // a reply is arriving; printed once a second at most
	EventReply     = "reply"
	EventResults   = "results"
	EventEnd       = "end"
)

func parseEvent(line []byte) (event Event, ok bool) {
	err := json.Unmarshal(line, &event)
	return event, err == nil
}

func (adapter) Watch() func([]byte) harness.Progress {
	var progress harness.Progress
	return func(line []byte) harness.Progress {
		event, _ := parseEvent(line)
		progress.Replied = progress.Replied || event.Type == EventStreaming
		progress.Final = progress.Final || event.Type == EventEnd
		return progress
	}
}

func (a adapter) Sift() func([]byte) (final, needed bool) {
	watch := a.Watch()
	return func(line []byte) (final, needed bool) { return watch(line).Final, false }
}

func (adapter) Describe(line []byte) string {
	event, ok := parseEvent(line)
	if !ok {
		return strings.TrimSpace(string(line))
	}
	lines := []string{event.Said}
	for _, call := range event.Calls {
		lines = append(lines, "> "+call)
	}
	for _, trouble := range event.Troubles {
		lines = append(lines, "! "+trouble)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
