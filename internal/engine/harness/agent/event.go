package agent

import (
	"reflect"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/model/usage"
)

// MaxDetail bounds what is quoted of one tool call or tool error.
const MaxDetail = 300

// Event is one line of a CLI's stdout in terms that all CLIs share.
type Event struct {
	// Thread is the id of the conversation, if the line tells it.
	Thread string
	// Working is true if the turn is under way, also after a terminal event.
	Working bool
	// Replied is true if the model, not the CLI, produced something.
	Replied bool
	// Said is the model's text, and Notice the CLI's own. Both are for people.
	Said, Notice string
	// Calls describe the tool calls that begin, and Troubles those that failed.
	Calls, Troubles []string
	// Used is one request's usage.
	Used *usage.Usage
	// Overage is true if a subscription no longer covers the requests, so they are billed.
	Overage bool
	// End is nil unless the event is a terminal one.
	End *Ending
	// InformsEnd is true if the parser remembers something of the line for the terminal event.
	InformsEnd bool
}

// Ending is a terminal event.
type Ending struct {
	// Class is empty if there is a Fault, which decides it.
	Class          harness.Class
	Fault          *Fault
	Reply, Message string
	// Used is the launch's usage, if the event has it.
	Used *usage.Usage
	// Totals is the conversation's usage, if the event has it.
	Totals *usage.Usage
}

// Identity is the driver's.
func (h Harness) Identity(request harness.Request) []string {
	parts := h.driver.Identity(harness.EnvOf(request.Environ), request.Profile)
	// A wrapper may choose another account, and an option another model.
	return slices.Concat(parts, request.Profile.Command, OptionValues(request.Profile.Args, "-m", "--model"))
}

// Watch follows the CLI's events.
func (h Harness) Watch() func([]byte) harness.Progress {
	parse := h.driver.Parser()
	var progress harness.Progress
	return func(line []byte) harness.Progress {
		e := parse(line)
		progress.Replied = progress.Replied || e.Replied
		progress.Final = e.End != nil || progress.Final && !e.Working
		return progress
	}
}

// Sift asks for the events that change what Judge adds up.
func (h Harness) Sift() func(line []byte) (final, needed bool) {
	parse := h.driver.Parser()
	var sum tally
	return func(line []byte) (final, needed bool) {
		before := sum
		e := parse(line)
		e.Troubles = nil
		sum.add(e)
		return sum.end != nil, e.Used != nil || e.InformsEnd || !reflect.DeepEqual(sum, before)
	}
}

// Describe words an event. A line that is not JSON stays as it is.
func (h Harness) Describe(line []byte) string {
	text := strings.TrimSpace(string(line))
	if !strings.HasPrefix(text, "{") {
		return text
	}
	e := h.driver.Parser()(line)
	var lines []string
	add := func(prefix string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				lines = append(lines, prefix+text)
			}
		}
	}
	add("", e.Said)
	add("> ", e.Calls...)
	add("! ", e.Troubles...)
	add("! ", e.Notice)
	if e.End != nil {
		add("! ", e.End.Message)
	}
	return strings.Join(lines, "\n")
}
