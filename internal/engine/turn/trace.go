package turn

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// Trace is what is on record of one launch.
type Trace struct {
	Launch launch.Launch
	launch.Record
	// Verdict is zero for a program, and until the launch has been judged.
	Verdict harness.Report
}

// Folder is the session or step that the launch belongs to.
func (t Trace) Folder() Folder { return Folder(filepath.Dir(string(t.Launch))) }

// Alive reports whether the launch's keeper is at work.
func (t Trace) Alive() bool { return t.State == launch.Alive }

// Usage is what the launch consumed. A worker's is unknown until it is judged.
func (t Trace) Usage() usage.Usage {
	if t.Reservation.Harness != "" && t.Verdict.Class == "" && t.State != launch.Alive {
		return usage.Unknown()
	}
	return t.Verdict.Usage
}

// Traces lists, oldest first, the launches of every Folder directly under root.
func Traces(root string) ([]Trace, error) {
	folders, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list launches: %w", err)
	}
	var found []Folder
	for _, folder := range folders {
		if folder.IsDir() {
			found = append(found, Folder(filepath.Join(root, folder.Name())))
		}
	}
	return TracesIn(found)
}

// TracesIn lists the launches of the folders, oldest first.
func TracesIn(folders []Folder) ([]Trace, error) {
	var traces []Trace
	for _, folder := range folders {
		more, err := folder.Traces()
		if err != nil {
			return nil, err
		}
		traces = append(traces, more...)
	}
	return byAge(traces), nil
}

// Traces lists the folder's launches, oldest first, leaving out any that never began.
func (f Folder) Traces() ([]Trace, error) {
	entries, err := os.ReadDir(string(f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list launches: %w", err)
	}
	var traces []Trace
	for _, entry := range entries {
		if isLaunch, _ := filepath.Match("[0-9]*.[0-9]*", entry.Name()); !isLaunch {
			continue
		}
		trace := Trace{Launch: launch.Launch(f.path(entry.Name()))}
		trace.Record, err = trace.Launch.Read()
		if err != nil {
			return nil, err
		}
		trace.Verdict, _, _ = durable.ReadJSON[harness.Report](verdictPath(trace.Launch))
		if trace.State != launch.Unstarted && !trace.Reservation.At.IsZero() {
			traces = append(traces, trace)
		}
	}
	return byAge(traces), nil
}

func byAge(traces []Trace) []Trace {
	slices.SortStableFunc(traces, func(a, b Trace) int { return a.Reservation.At.Compare(b.Reservation.At) })
	return traces
}

// Total adds up what the launches consumed.
func Total(traces []Trace) (total usage.Usage) {
	for _, trace := range traces {
		total = total.Add(trace.Usage())
	}
	return total
}

// Doubt returns the halt for the first unsettled launch, or nil.
func Doubt(traces []Trace) *model.Halt {
	for _, trace := range traces {
		if trace.State == launch.Unsettled {
			return unsettled(trace.Reservation.Label)
		}
	}
	return nil
}

// AcknowledgedSince reports whether the operator has settled the launch since then.
func (t Trace) AcknowledgedSince(then time.Time) bool {
	byOperator := t.Settlement.End == launch.Abandoned || t.Settlement.End == launch.Adopted
	return byOperator && t.Settlement.At.After(then) && !t.Settlement.At.After(time.Now())
}

// HasAnswer reports whether an unsettled launch's log holds a complete answer.
func (t Trace) HasAnswer() bool {
	adapter, err := registry.For(t.Reservation.Harness)
	if err != nil || t.State != launch.Unsettled {
		return false
	}
	report, err := adapter.Judge(harness.Ended{
		Profile: model.ProfileSettings{Harness: t.Reservation.Harness},
		Places:  t.Folder().places(harness.Places{}, t.Launch),
		Stdout:  t.Launch.Stdout(), Stderr: t.Launch.Stderr(), ExitCode: -1,
	})
	return err == nil && report.Class == harness.Answered
}

// Acknowledge allows each unsettled launch one replacement. With useAnswer, one
// whose log holds a complete answer is taken as it is instead. Nothing changes
// if a process of any of them is alive, or if there is no answer to use.
func Acknowledge(traces []Trace, useAnswer bool) error {
	// An acknowledgement that was cut short may have taken the answer already.
	taken := slices.ContainsFunc(traces, func(t Trace) bool {
		return t.Settlement.End == launch.Adopted && t.Verdict.Class == ""
	})
	traces = slices.DeleteFunc(slices.Clone(traces), func(t Trace) bool { return t.State != launch.Unsettled })
	for _, trace := range traces {
		if err := trace.Launch.CheckQuiet(); err != nil {
			return err
		}
	}
	if useAnswer && !taken && !slices.ContainsFunc(traces, Trace.HasAnswer) {
		return errors.New("no unsettled launch has a complete answer in its log; " +
			"acknowledge without --use-answer to allow a replacement")
	}
	for _, trace := range traces {
		end := launch.Abandoned
		if useAnswer && trace.HasAnswer() {
			end = launch.Adopted
		}
		if err := trace.Launch.Acknowledge(end, harness.Secrets(os.Environ())); err != nil {
			return err
		}
	}
	return nil
}
