package turn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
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
	// Optional are further files, which the worker may leave out.
	Optional []string
	// MayDecline tells the worker of workflow.DeclineFile.
	MayDecline bool
	// EvidenceForm says how to cite the source, if that is checked.
	EvidenceForm string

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
	// Answer is the archived output of the last launch that answered.
	Answer string `json:"answer,omitempty"`
}

// Outcome is how a turn ended.
type Outcome struct {
	// Failure says why the turn spent an attempt. It is empty for an answer.
	Failure string
	// Final says that another attempt would fail likewise, so only the operator's retry makes one.
	Final bool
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
// an error is a model.Halt, a disk fault or ctx's cause, and no keeper of the
// turn is alive when it returns. ctx ends waiting, never a worker.
func (r *Runner) Take(ctx context.Context, t Turn) (Outcome, error) {
	adapter, err := registry.For(t.Profile.Harness)
	if err != nil {
		return Outcome{}, err
	}
	t.Label.Harness = t.Profile.Harness
	a := &activeTurn{
		Runner: r, turn: t, adapter: adapter, since: time.Now(), outcome: Outcome{History: t.History},
		retries: retries{excused: t.Label.Excused}, disk: newDiskGuard(),
	}
	for try := 1; ; try++ {
		l := t.Folder.launch(t.Label.Turn, try)
		record, report, err := a.runLaunch(ctx, l)
		if err != nil {
			return a.outcome, err
		}
		a.absorb(l, record, report)
		next := afterLaunch(record, report, r.Grant, t.Label.Profile)
		next = a.retries.limit(next, record.Settlement.At)
		slog.Debug("launch ended", "launch", l, "end", record.Settlement.End, "class", report.Class, "next", next.action)
		switch next.action {
		case accept:
			a.outcome.Reply = report.Reply
			a.outcome.History.Left = []string{a.outcome.Output}
			a.outcome.History.Answer = a.outcome.Output
			return a.outcome, nil
		case fail:
			a.outcome.Failure = cmp.Or(next.reason, "the worker failed without saying why")
			a.outcome.Final = next.final
			return a.outcome, nil
		case halt:
			return a.outcome, next.halt
		case relaunch, backOff:
		}
	}
}

// activeTurn is a turn under way.
type activeTurn struct {
	*Runner
	turn    Turn
	adapter harness.Harness
	outcome Outcome
	// since is when the turn first wanted to start.
	since time.Time
	// entered says that the prompt is in the worker's history already.
	entered bool
	// lastCause is that of the last launch's report.
	lastCause harness.Cause
	// failedAlone counts the reports with that cause.
	failedAlone int
	retries     retries
	disk        *diskGuard
	share       share
}

// runLaunch runs or replays one launch, and books what it used.
func (a *activeTurn) runLaunch(ctx context.Context, l launch.Launch) (launch.Record, harness.Report, error) {
	a.turn.Label.HoldKey = a.holdKey()
	gate := a.newGate(ctx, l)
	defer gate.close()
	defer a.share.release()
	if err := a.reserveAgain(ctx, l); err != nil {
		return launch.Record{}, harness.Report{}, err
	}
	closeMailbox, err := a.serveMailbox(ctx, l, gate.called)
	if err != nil {
		return launch.Record{}, harness.Report{}, err
	}
	record, report, err := a.runAndJudge(ctx, l, gate)
	a.share.release()
	gate.close()
	closeErr := closeMailbox()
	return record, report, errors.Join(err, closeErr)
}

func (a *activeTurn) runAndJudge(ctx context.Context, l launch.Launch, g gate) (launch.Record, harness.Report, error) {
	record, err := a.run(ctx, launchSpec{
		folder: a.turn.Folder, launch: l, label: a.turn.Label, cancelMarkers: a.turn.CancelMarkers,
		inputs: a.turn.Inputs, previous: a.outcome.History.Left, vars: a.outputVars(),
		draft: a.draft(), stdoutData: a.replyLimit(), disk: a.disk,
		admit: g.admit, invoke: a.invoke,
	})
	if err != nil {
		return record, harness.Report{}, err
	}
	report, err := a.judge(ctx, l, record)
	return record, report, err
}

// absorb adds an ended launch to the turn's history and usage.
func (a *activeTurn) absorb(l launch.Launch, record launch.Record, report harness.Report) {
	if record.Reservation.At.Before(a.since) {
		a.since = record.Reservation.At
	}
	if report.Advanced {
		// Faults that are far apart in a long turn do not add up to a failure.
		a.retries.faults, a.retries.unknown = 0, 0
	}
	a.lastCause = report.Cause
	if report.Cause == harness.FailsAlone {
		a.failedAlone++
	}
	if report.Cause == harness.Unavailable {
		// The error may be this request's own, so another is to probe first.
		a.since = record.Settlement.At
	}
	history := &a.outcome.History
	resumable := report.Thread.ID != ""
	a.entered = resumable && (report.Entered || a.entered)
	history.Remembers = resumable && (report.Entered || history.Remembers)
	history.Thread = report.Thread
	history.Left = append(slices.Clip(history.Left), l.Output())
	a.outcome.Usage = a.outcome.Usage.Add(report.Usage)
	a.outcome.Output = l.Output()
	a.outcome.Grant = record.Reservation.Grant
}

// draft is what the next launch finds in its output folder: in an agent's correction, the answer that it corrects.
// It is never what a failed launch left. A command starts empty, since it may append to its files.
func (a *activeTurn) draft() draft {
	if a.turn.Label.Attempt < 2 || !a.readsProse() {
		return draft{}
	}
	return draft{archive: a.outcome.History.Answer, names: a.turn.answerNames()}
}

// replyLimit is how much of the worker's stdout is its reply, as it stands.
func (a *activeTurn) replyLimit() int64 {
	if a.adapter.Capabilities().StdoutIsReply && a.turn.Label.Agent != "" {
		return harness.MaxReply
	}
	return 0
}

func (a *activeTurn) invoke(request harness.Request) (harness.Invocation, error) {
	request.Profile = a.turn.Profile
	request.Thread = a.outcome.History.Thread
	lead, rest := a.prompt(request.Places)
	request.Prompt, request.Lead = lead+rest, len(lead)
	request.Continues = a.entered
	request.Payer = harness.Payer(a.Ledger.Payer(a.Account, a.Run))
	request.Allowance = a.share.allowance()
	request.Instructions = a.turn.Instructions
	if len(a.turn.Delegates) > 0 {
		request.Places.Mailbox = launch.Launch(request.Places.Launch).Mailbox()
		request.Delegates = a.turn.Delegates
	}
	if !a.readsProse() {
		variable, err := a.writeBriefing(request.Places)
		if err != nil {
			return harness.Invocation{}, err
		}
		request.Vars = append(request.Vars, variable)
	}
	return a.adapter.Invoke(request)
}
