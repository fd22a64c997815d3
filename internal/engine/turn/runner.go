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
	"github.com/drover-cli/drover/internal/engine/holds"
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
	Holds  holds.Store
	Ledger *ledger.Ledger
	// Account and Run say whom the ledger charges.
	Account, Run string
	Workers      *Workers
	// Timeout bounds each launch; 0 is no bound.
	Timeout time.Duration
	// Grant is how many times the operator has said retry. A launch that was
	// cancelled or rejected is followed by another only under a later grant.
	Grant int
	// ReplayOnly treats every launch that is not on record as cancelled.
	ReplayOnly bool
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
	shared.Output = f.path("out")
	shared.Input = f.Input()
	shared.State = f.path("state")
	shared.Launch = string(l)
	return shared
}

// launchSpec is one launch to run.
type launchSpec struct {
	folder        Folder
	launch        launch.Launch
	label         launch.Label
	cancelMarkers []string
	inputs        map[string]string
	// previous are the archived outputs to hand over as input, oldest first.
	previous []string
	draft    draft
	vars     []string
	// stdoutData and stderrData are how much of each log is read as data.
	stdoutData, stderrData int64
	disk                   *diskGuard
	// admit, if set, waits until the launch may be reserved.
	admit  func() error
	invoke func(harness.Request) (harness.Invocation, error)
}

// run returns the launch's settled record, or the halt that its end calls for.
func (r *Runner) run(ctx context.Context, spec launchSpec) (launch.Record, error) {
	defer r.Workers.release(spec.launch)
	record, err := spec.launch.Run(func() (launch.Start, error) { return r.stage(ctx, spec) })
	spec.disk.note(record.Settlement)
	if err != nil {
		return record, err
	}
	if record.State == launch.Unsettled {
		// The operator must hear of the unsettled launch, whether or not this works.
		_ = spec.launch.StartTrimmer(r.Places.Drover)
		return record, unsettled(record.Reservation.Label)
	}
	return record, nil
}

func unsettled(label launch.Label) *model.Halt {
	return model.Haltf(model.UnsettledLaunch,
		"the %s launch started and its keeper died, so nobody saw how it ended", label.Role)
}

// stage waits until the launch may start, and makes its folders.
func (r *Runner) stage(ctx context.Context, spec launchSpec) (launch.Start, error) {
	if r.ReplayOnly {
		return launch.Start{}, model.ErrCancelled
	}
	if err := r.Workers.acquire(ctx, spec.launch, spec.label.Role); err != nil {
		return launch.Start{}, err
	}
	if spec.admit != nil {
		if err := spec.admit(); err != nil {
			return launch.Start{}, err
		}
	}
	switch {
	case ctx.Err() != nil:
		return launch.Start{}, context.Cause(ctx)
	case r.Scope.Cancelled() || slices.ContainsFunc(spec.cancelMarkers, durable.Exists):
		return launch.Start{}, model.ErrCancelled
	}
	if err := spec.disk.admit(string(spec.folder)); err != nil {
		return launch.Start{}, err
	}
	places := spec.folder.places(r.Places, spec.launch)
	if err := layOut(places, spec.inputs, spec.previous); err != nil {
		return launch.Start{}, fmt.Errorf("make the folders of the %s worker: %w", spec.label.Role, err)
	}
	if err := spec.draft.copyTo(places.Output); err != nil {
		return launch.Start{}, fmt.Errorf("give the %s worker its last answer: %w", spec.label.Role, err)
	}
	invocation, err := spec.invoke(harness.Request{Places: places, Environ: os.Environ(), Vars: r.vars(spec, places)})
	if err != nil {
		err = fmt.Errorf("the %s worker cannot be started: %w", spec.label.Role, err)
		return launch.Start{}, model.Gravest(err, model.Because(model.Unstartable))
	}
	spec.label.Grant = r.Grant
	return launch.Start{
		Reservation: launch.Reservation{
			Label: spec.label, Argv: invocation.Argv, Dir: places.Output, Archive: true,
			Timeout: r.Timeout, Stall: invocation.Stall, Scope: r.Scope, CancelMarkers: spec.cancelMarkers,
			StdoutData: spec.stdoutData, StderrData: spec.stderrData,
		},
		Drover: r.Places.Drover, Env: invocation.Env, Stdin: invocation.Stdin, Secrets: invocation.Secrets,
	}, nil
}

func (r *Runner) vars(spec launchSpec, places harness.Places) []string {
	// The mailbox is named even where it is not open, so that a drover inside a
	// worker never inherits the mailbox of a worker further up.
	return append([]string{
		"DROVER_OUTPUT=" + places.Output,
		"DROVER_INPUT=" + places.Input,
		"DROVER_SOURCE=" + places.Source,
		"DROVER_WORKTREE=" + places.Worktree,
		"DROVER_TARGET=" + r.Target,
		"DROVER_ROLE=" + spec.label.Role,
		"DROVER_ATTEMPT=" + strconv.Itoa(max(spec.label.Attempt, 1)),
		"DROVER_AGENT=" + spec.label.Agent,
		"DROVER_SESSION=" + spec.label.Session,
		"DROVER_TURN=" + strconv.Itoa(max(spec.label.Turn, 1)),
		mailbox.Variable + "=" + spec.launch.Mailbox(),
	}, spec.vars...)
}
