// Package turn takes one prompt to its outcome, through as many launches as
// holds, passing faults and acknowledgements call for. Taking a turn again
// replays its launches from their folders, and starts only what is missing.
package turn

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// Runner is what all the turns of one run, or one tree of sessions, share.
type Runner struct {
	Scope launch.Scope
	// Places has the paths common to all launches: Drover, Worktree, Source and Readable.
	Places harness.Places
	// Target is the identity under analysis, if any.
	Target string
	Ledger *ledger.Ledger
	// Account and Run say whom the ledger charges.
	Account, Run string
	Workers      *Workers
	// Timeout bounds each launch; 0 is no bound.
	Timeout time.Duration
	// Grant is how many times the operator has said retry. A launch that was
	// cancelled or rejected is followed by another only under a later grant.
	Grant int
}

// Folder holds the launches of one session or step, and the paths that stay the
// same from one to the next.
type Folder string

func (f Folder) path(name string) string { return filepath.Join(string(f), name) }

// Input is where the folder's workers find their inputs.
func (f Folder) Input() string { return f.path("in") }

func (f Folder) launch(turn, try int) launch.Launch {
	return launch.Launch(f.path(fmt.Sprintf("%d.%d", turn, try)))
}

func (f Folder) places(shared harness.Places, l launch.Launch) harness.Places {
	shared.Output, shared.Input, shared.State, shared.Launch = f.path("out"), f.Input(), f.path("state"), string(l)
	return shared
}

// job is one launch to run.
type job struct {
	folder        Folder
	launch        launch.Launch
	label         launch.Label
	cancelMarkers []string
	inputs        map[string]string
	// previous are the archived outputs to hand over as input, oldest first.
	previous []string
	vars     []string
	// stdoutData and stderrData are how much of each log is read as data.
	stdoutData, stderrData int64
	disk                   *diskGuard
	// admit, if set, waits until the launch may be reserved.
	admit  func() error
	invoke func(harness.Request) (harness.Invocation, error)
}

// run returns the job's settled record, or the halt that its end calls for.
func (r *Runner) run(ctx context.Context, j job) (launch.Record, error) {
	defer r.Workers.release(j.launch)
	record, err := j.launch.Run(func() (launch.Start, error) { return r.stage(ctx, j) })
	if err == nil && record.State == launch.Unsettled {
		// The doubt is what the operator must hear of, whether or not this works.
		_ = j.launch.StartTrimmer(r.Places.Drover)
		err = unsettled(record.Reservation.Label)
	}
	j.disk.note(record.Settlement)
	return record, err
}

func unsettled(label launch.Label) *model.Halt {
	return model.Haltf(model.UnsettledLaunch,
		"the %s launch started and its keeper died, so nobody saw how it ended", label.Role)
}

// barred returns the halt for a launch that only a retry may follow, or nil.
func (r *Runner) barred(record launch.Record) error {
	if record.Reservation.Grant < r.Grant {
		return nil
	}
	switch record.Settlement.End {
	case launch.Cancelled:
		return model.ErrCancelled
	case launch.Unstartable:
		return model.Haltf(model.Unstartable, "the %s worker could not be started: %s", record.Reservation.Role, record.Settlement.Message)
	default:
		return nil
	}
}

// stage waits for the launch's turn and makes its folders.
func (r *Runner) stage(ctx context.Context, j job) (start launch.Start, err error) {
	if err := r.Workers.acquire(ctx, j.launch, j.label.Role); err != nil {
		return start, err
	}
	if j.admit != nil {
		if err := j.admit(); err != nil {
			return start, err
		}
	}
	switch {
	case ctx.Err() != nil:
		return start, context.Cause(ctx)
	case r.Scope.Cancelled() || slices.ContainsFunc(j.cancelMarkers, durable.Exists):
		return start, model.ErrCancelled
	}
	if err := j.disk.admit(string(j.folder)); err != nil {
		return start, err
	}
	places := j.folder.places(r.Places, j.launch)
	if err := layOut(places, j.inputs, j.previous); err != nil {
		return start, err
	}
	invocation, err := j.invoke(harness.Request{Places: places, Environ: os.Environ(), Vars: r.vars(j, places)})
	if err != nil {
		return start, model.Gravest(fmt.Errorf("the %s worker cannot be started: %w", j.label.Role, err), model.Because(model.Unstartable))
	}
	j.label.Grant = r.Grant
	return launch.Start{
		Reservation: launch.Reservation{
			Label: j.label, Argv: invocation.Argv, Dir: places.Output, Archive: true,
			Timeout: r.Timeout, Stall: invocation.Stall, Scope: r.Scope, CancelMarkers: j.cancelMarkers,
			StdoutData: j.stdoutData, StderrData: j.stderrData,
		},
		Drover: r.Places.Drover, Env: invocation.Env, Stdin: invocation.Stdin, Secrets: invocation.Secrets,
	}, nil
}

func (r *Runner) vars(j job, places harness.Places) []string {
	// The desk is named even where it is not open, so that a drover inside a
	// worker never inherits the desk of a worker further up.
	return append([]string{
		"DROVER_OUTPUT=" + places.Output,
		"DROVER_INPUT=" + places.Input,
		"DROVER_SOURCE=" + places.Source,
		"DROVER_WORKTREE=" + places.Worktree,
		"DROVER_TARGET=" + r.Target,
		"DROVER_ROLE=" + j.label.Role,
		"DROVER_ATTEMPT=" + strconv.Itoa(max(j.label.Attempt, 1)),
		"DROVER_AGENT=" + j.label.Agent,
		"DROVER_SESSION=" + j.label.Session,
		"DROVER_TURN=" + strconv.Itoa(max(j.label.Turn, 1)),
		mailbox.Variable + "=" + j.launch.Mailbox(),
	}, j.vars...)
}
