package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

const (
	// maxRelaunches bounds one turn's relaunches after passing faults. The waits
	// between them double from firstBackoff.
	maxRelaunches = 5
	firstBackoff  = time.Second
	// stallWeight counts a stall for more, since each takes long to show.
	stallWeight = 2
)

// Turn is one prompt for one session.
type Turn struct {
	Folder Folder
	// Label needs Role, Session, Turn, Attempt, Profile (its name) and perhaps Agent.
	Label   launch.Label
	Profile model.ProfileSettings
	// History is what the session's last turn returned; zero for its first.
	History History

	Prompt string
	// Background goes before the prompt for a worker that remembers no earlier turn.
	Background   string
	Instructions string
	Inputs       map[string]string
	// Outputs are the files to write, and Schemas their JSON Schemas by name.
	Outputs []string
	Schemas map[string]json.RawMessage

	// Delegates are the agents that the worker may call, and Delegate answers
	// each call, concurrently. After a crash it gets unanswered calls again. If
	// it fails, the worker is suspended and Take returns that error; taking the
	// turn again relaunches the worker.
	Delegates []string
	Delegate  func(mailbox.Call) (mailbox.Reply, error)
	// CancelMarkers are files, besides the scope's, whose existence cancels the
	// turn. Raise them through the scope.
	CancelMarkers []string
}

// History is what a session carries from one turn to the next.
type History struct {
	Thread harness.Thread `json:"thread,omitzero"`
	// Remembers says that Thread resumes a conversation that holds a prompt.
	Remembers bool `json:"remembers,omitempty"`
	// Left are the archived outputs that the next launch gets as input, oldest first.
	Left []string `json:"left,omitempty"`
}

// Outcome is how a turn ended.
type Outcome struct {
	// Failure says why the turn spent an attempt. It is empty for an answer.
	Failure string
	// Reply may be left empty unless the turn is an agent's.
	Reply string
	// Output is the archived folder of the launch that answered.
	Output  string
	History History
	Usage   usage.Usage
	// Grant is the one under which the turn ended.
	Grant int
}

// Take returns the turn's outcome, or an error if it cannot have one now. Such
// an error is an outcome.Halt, a disk fault or ctx's cause, and no keeper of the
// turn is alive when it returns. ctx ends waiting, never a worker.
func (r *Runner) Take(ctx context.Context, t Turn) (Outcome, error) {
	adapter, err := registry.For(t.Profile.Harness)
	if err != nil {
		return Outcome{}, err
	}
	t.Label.Harness = t.Profile.Harness
	s := &taking{Runner: r, turn: t, adapter: adapter, since: time.Now(), outcome: Outcome{History: t.History}}
	s.disk = newDiskGuard()
	for try := 1; ; try++ {
		record, report, err := s.try(ctx, t.Folder.launch(t.Label.Turn, try))
		if err != nil {
			return s.outcome, err
		}
		if done, err := s.conclude(record, report); done || err != nil {
			return s.outcome, err
		}
	}
}

// taking is a turn under way.
type taking struct {
	*Runner
	turn    Turn
	adapter harness.Harness
	outcome Outcome
	// since is when the turn first wanted to start.
	since time.Time
	// entered says that the prompt is in the worker's history already.
	entered bool
	faults  int
	// failures counts the launches that would have ended the turn, had none been excused.
	failures int
	// notBefore delays the next launch.
	notBefore time.Time
	disk      *diskGuard
}

// try runs or replays one launch, and books what it used.
func (s *taking) try(ctx context.Context, l launch.Launch) (launch.Record, harness.Report, error) {
	gate := s.newGate(ctx, l)
	defer gate.close()
	closeDesk, err := s.serveDesk(ctx, l, gate.called)
	if err != nil {
		return launch.Record{}, harness.Report{}, err
	}
	record, err := s.run(ctx, job{
		folder: s.turn.Folder, launch: l, label: s.turn.Label, cancelMarkers: s.turn.CancelMarkers,
		inputs: s.turn.Inputs, previous: s.outcome.History.Left, vars: s.outputVars(), admit: gate.admit, invoke: s.invoke,
		stdoutData: s.replyLimit(), disk: s.disk,
	})
	var report harness.Report
	if err == nil {
		report, err = s.judge(ctx, l, record)
	}
	gate.close()
	if err = errors.Join(err, closeDesk()); err != nil {
		return record, report, err
	}
	if record.Reservation.At.Before(s.since) {
		s.since = record.Reservation.At
	}
	history := &s.outcome.History
	s.entered = report.Thread.ID != "" && (report.Entered || s.entered)
	history.Remembers = report.Thread.ID != "" && (report.Entered || history.Remembers)
	history.Thread = report.Thread
	history.Left = append(slices.Clip(history.Left), l.Output())
	s.outcome.Usage = s.outcome.Usage.Add(report.Usage)
	s.outcome.Output, s.outcome.Grant = l.Output(), record.Reservation.Grant
	return record, report, nil
}

// replyLimit is how much of the worker's stdout is its reply, as it stands.
func (s *taking) replyLimit() int64 {
	if s.adapter.Capabilities().StdoutIsReply && s.turn.Label.Agent != "" {
		return harness.MaxReply
	}
	return 0
}

func (s *taking) invoke(request harness.Request) (harness.Invocation, error) {
	request.Profile, request.Thread = s.turn.Profile, s.outcome.History.Thread
	request.Prompt, request.Instructions = s.prompt(request.Places), s.turn.Instructions
	if len(s.turn.Delegates) > 0 {
		request.Places.Desk, request.Delegates = launch.Launch(request.Places.Launch).Mailbox(), s.turn.Delegates
	}
	return s.adapter.Invoke(request)
}

// conclude says whether a launch ends the turn. It depends on records alone, so
// a replay comes to the same conclusion.
func (s *taking) conclude(record launch.Record, report harness.Report) (done bool, err error) {
	end := record.Settlement.End
	switch {
	case end == launch.Abandoned || end == launch.Suspended:
		return false, nil
	case record.Settlement.DiskFull && record.Settlement.ExitCode == 0:
		return s.backOff(record, 0, "") // its reply may be cut short
	case report.Class == harness.Answered:
		// Also if it was cancelled or timed out after its last word: the answer is paid for.
		s.outcome.Reply, s.outcome.History.Left = report.Reply, []string{s.outcome.Output}
		return true, nil
	case end == launch.Cancelled || end == launch.Unstartable:
		return false, s.barred(record)
	case report.Class == harness.Limited:
		return false, nil
	case report.Class == harness.Rejected:
		if record.Reservation.Grant < s.Grant {
			return false, nil
		}
		return false, model.Haltf(model.LoginRejected, "profile %s was turned away: %s", s.turn.Label.Profile, report.Message)
	case end == launch.TimedOut:
		return s.spend("the worker ran past the timeout of %s", record.Reservation.Timeout)
	case end == launch.Flooded:
		return s.spend("the worker was ended: %s", record.Settlement.Message)
	case end == launch.Stalled:
		return s.backOff(record, stallWeight, fmt.Sprintf("the worker was silent for %s", record.Reservation.Stall))
	case record.Settlement.DiskFull:
		return s.backOff(record, 0, "")
	case report.Class == harness.Transient:
		return s.backOff(record, 1, report.Message)
	default:
		return s.spend("%s", report.Message)
	}
}

func (s *taking) backOff(record launch.Record, weight int, message string) (done bool, err error) {
	s.notBefore = record.Settlement.At.Add(firstBackoff << s.faults)
	if s.faults += weight; s.faults > maxRelaunches {
		return s.spend("%s (also after several relaunches)", message)
	}
	return false, nil
}

func (s *taking) spend(format string, args ...any) (done bool, err error) {
	if s.failures++; s.failures <= s.turn.Label.Excused {
		s.faults, s.notBefore = 0, time.Time{}
		return false, nil
	}
	if s.outcome.Failure = fmt.Sprintf(format, args...); s.outcome.Failure == "" {
		s.outcome.Failure = "the worker failed without saying why"
	}
	return true, nil
}
