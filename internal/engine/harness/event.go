package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/model/usage"
)

// maxDetail bounds what is quoted of one tool call or tool error.
const maxDetail = 300

// event is one line of a CLI's stdout in terms that all CLIs share.
type event struct {
	thread string
	// working is true if the turn is under way, also after a terminal event.
	working bool
	// replied is true if the model, not the CLI, produced something.
	replied bool
	// said, calls and notice are for people; troubles are failed tool calls.
	said, notice    string
	calls, troubles []string
	// used is one request's usage.
	used *usage.Usage
	end  *ending
	// informsEnd is true if the parser remembers something of the line for the terminal event.
	informsEnd bool
}

// ending is a terminal event.
type ending struct {
	class          Class
	reply, message string
	// resetAt, if there is one, gives the end of a limit as seen from when the launch ended.
	resetAt func(ended time.Time) time.Time
	// used is the launch's usage and totals the conversation's, if the event has them.
	used, totals *usage.Usage
}

func (a agent) Watch() func([]byte) Progress {
	parse := a.cli.parser()
	var progress Progress
	return func(line []byte) Progress {
		e := parse(line)
		progress.Replied = progress.Replied || e.replied
		progress.Final = e.end != nil || progress.Final && !e.working
		return progress
	}
}

func (a agent) Sift() func(line []byte) (final, needed bool) {
	parse := a.cli.parser()
	var sum account
	return func(line []byte) (final, needed bool) {
		e, before := parse(line), sum
		e.troubles = nil
		sum.add(e)
		return sum.end != nil, e.used != nil || e.informsEnd || !reflect.DeepEqual(sum, before)
	}
}

func (a agent) Describe(line []byte) string {
	if text := strings.TrimSpace(string(line)); !strings.HasPrefix(text, "{") {
		return text
	}
	e := a.cli.parser()(line)
	var lines []string
	add := func(prefix string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				lines = append(lines, prefix+text)
			}
		}
	}
	add("", e.said)
	add("> ", e.calls...)
	add("! ", e.troubles...)
	add("! ", e.notice)
	if e.end != nil {
		add("! ", e.end.message)
	}
	return strings.Join(lines, "\n")
}

// decode reads a line of JSON. A field of an unexpected type is left empty, so
// that a CLI's change to one field does not hide the whole event.
func decode(line []byte, into any) bool {
	var mismatch *json.UnmarshalTypeError
	err := json.Unmarshal(line, into)
	return err == nil || errors.As(err, &mismatch)
}

// content is a message's string or list of blocks.
type content []block

type block struct {
	Type, Text, Name, ID string
	Input, Arguments     toolInput
	Content              content
	ToolUseID            string `json:"tool_use_id"`
	IsError              bool   `json:"is_error"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	decode(data, (*[]block)(c))
	return nil
}

func (c content) text() string {
	var parts []string
	for _, block := range c {
		if block.Text != "" {
			parts = append(parts, block.Text)
		}
	}
	return strings.Join(parts, "\n")
}

// toolInput holds the arguments that say what a tool call is about.
type toolInput struct {
	FilePath                                  string `json:"file_path"`
	Pattern, Path, Command, URL, Query, Agent string
}

func (t toolInput) describe(tool string) string {
	words := strings.Fields(clip(strings.Join([]string{tool, t.Pattern, t.FilePath, t.Path, t.Command, t.URL, t.Query, t.Agent}, " "), maxDetail))
	return strings.Join(words, " ")
}

func trouble(call, problem string) []string {
	return []string{fmt.Sprintf("%s: %s", call, clip(strings.TrimSpace(problem), maxDetail))}
}
