// Package transcript reads the logs of a run's launches as lines for people, as
// they grow and in constant memory.
package transcript

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
)

// The streams that a line can come from.
const (
	Stdout = "stdout"
	Stderr = "stderr"
	// Drover is drover's own account: a launch's start and end, and what the workflow printed.
	Drover = "drover"
)

// Line is one line of a log. Its text is the worker's and may hold anything.
type Line struct {
	Launch string `json:"launch,omitempty"`
	Role   string `json:"role,omitempty"`
	Stream string `json:"stream"`
	Text   string `json:"text"`
}

// Reader remembers how far it has read.
type Reader struct {
	raw   bool
	tails map[string]*launch.Tail
	// ended is false for a launch that has been announced, and true once its end has.
	ended map[string]bool
}

// NewReader starts at the beginning. With raw, agents' events are not put into words.
func NewReader(raw bool) *Reader {
	return &Reader{raw: raw, tails: map[string]*launch.Tail{}, ended: map[string]bool{}}
}

// Read passes on what is new, launch by launch. With last it also passes on
// lines that are still incomplete.
func (r *Reader) Read(launches []job.Launch, ownLog string, last bool, visit func(Line)) {
	for _, l := range launches {
		ended, announced := r.ended[l.ID]
		if ended {
			continue
		}
		say := func(stream string) func(string) {
			return func(text string) { visit(Line{Launch: l.ID, Role: l.Role, Stream: stream, Text: text}) }
		}
		if !announced {
			say(Drover)(opening(l))
		}
		over := l.State != string(launch.Alive)
		r.read(l.Stdout, l.Harness, last || over, say(Stdout))
		r.read(l.Stderr, "", last || over, say(Stderr))
		r.ended[l.ID] = over
		if over {
			say(Drover)(Ending(l))
		}
	}
	r.read(ownLog, "", last, func(text string) { visit(Line{Stream: Drover, Text: text}) })
}

func (r *Reader) read(path, harnessName string, last bool, say func(string)) {
	if r.tails[path] == nil {
		r.tails[path] = launch.NewTail(path)
	}
	if r.raw {
		harnessName = ""
	}
	visit := describer(harnessName, say)
	r.tails[path].Read(visit)
	if last {
		r.tails[path].Flush(visit)
	}
}

func opening(l job.Launch) string {
	return "started " + l.Started.Local().Format("Jan 2 15:04:05") + attemptAndTurn(l)
}

func attemptAndTurn(l job.Launch) (text string) {
	if l.Attempt > 1 {
		text += fmt.Sprint(", attempt ", l.Attempt)
	}
	if l.Turn > 1 && l.Turn != l.Attempt {
		text += fmt.Sprint(", turn ", l.Turn)
	}
	return text
}

// Ending words how a launch stands or ended.
func Ending(l job.Launch) string {
	var parts []string
	switch {
	case l.State != string(launch.Settled):
		return l.State
	case l.ExitCode != nil:
		parts = append(parts, fmt.Sprint("exit ", *l.ExitCode))
	default:
		parts = append(parts, strings.ReplaceAll(l.End, "_", " "))
	}
	if l.Class != "" && (l.ExitCode != nil || l.Class == string(harness.Answered)) {
		parts = append(parts, l.Class)
	}
	for _, masking := range l.Masked {
		parts = append(parts, masking.Variable+" masked in "+masking.File)
	}
	if l.Message != "" && (l.ExitCode != nil || l.End == string(launch.Unstartable)) {
		return strings.Join(parts, ", ") + ": " + l.Message
	}
	return strings.Join(parts, ", ")
}

// Writer takes lines. Errors surface in Flush and Close.
type Writer interface {
	Write(Line)
	Flush() error
	Close() error
}

type jsonWriter struct {
	*bufio.Writer
	separator string
}

// NewJSONWriter writes one document, {"format": 1, "lines": [...]}, a line at a time.
func NewJSONWriter(w io.Writer) Writer {
	out := &jsonWriter{Writer: bufio.NewWriter(w), separator: "\n"}
	fmt.Fprintf(out.Writer, `{"format":%d,"lines":[`, model.Format)
	return out
}

func (w *jsonWriter) Write(line Line) {
	text, _ := json.Marshal(line)
	fmt.Fprintf(w.Writer, "%s%s", w.separator, text)
	w.separator = ",\n"
}

func (w *jsonWriter) Close() error {
	fmt.Fprintln(w.Writer, "]}")
	if err := w.Flush(); err != nil {
		return fmt.Errorf("write the log: %w", err)
	}
	return nil
}

// describer passes on each line of a log in the words of a harness, or as it is if there is none.
func describer(harnessName string, say func(string)) func(line []byte) {
	adapter, err := registry.For(harnessName)
	if err != nil {
		return func(line []byte) { say(string(line)) }
	}
	return func(line []byte) {
		for text := range strings.Lines(adapter.Describe(line)) {
			say(strings.TrimSuffix(text, "\n"))
		}
	}
}
