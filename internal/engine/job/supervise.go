package job

import (
	"context"
	"errors"
	"fmt"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/logfile"
	"github.com/drover-cli/drover/internal/sys/state"
)

// maxRestarts bounds how often a pinned child that keeps being killed, by the
// out-of-memory killer for one, is started again within one claim.
const maxRestarts = 10

// Assignment is one claim of a run.
type Assignment struct {
	Order model.Order
	Entry model.Entry
	// FindExisting is called before a run that has not begun is
	// prepared. A receipt from it, such as "current", ends the claim.
	FindExisting func(context.Context) (*model.Receipt, error)
	// Reach says how far to take the run.
	Reach Reach
}

// Reach limits a claim.
type Reach int

// How far a claim goes.
const (
	ToTheEnd    Reach = iota
	PrepareOnly       // make the worktree
	WaitOnly          // wait for whatever is alive, and start nothing
)

// Work takes a claimed run as far as it can go. A run that is still alive from
// an earlier controller is adopted, and one that was interrupted goes on by
// replay. It returns when no process of the run is left. If ctx ends first, it
// cancels preparation, leaves the run going and returns ctx's cause; it has no
// other error.
func (j Job) Work(ctx context.Context, a Assignment) (model.Receipt, error) {
	receipt, err := j.work(ctx, a)
	if ctx.Err() != nil && err != nil {
		return model.Receipt{}, context.Cause(ctx)
	}
	if err != nil {
		receipt = model.Receipt{}.Halted(model.Gravest(err, model.Because(model.PreparationFailed)))
	}
	// Keepers of a crashed child still occupy the slot.
	if err := j.Scope().AwaitIdle(ctx); err != nil && ctx.Err() != nil {
		return model.Receipt{}, err
	}
	if err != nil && receipt.Code == model.Crashed {
		// Attention outranks the crash: it must wait for the operator, and a failure would not.
		if left := j.Interrupted(context.WithoutCancel(ctx), a.Order.Plan.Drover); left.Status == model.Attention {
			receipt = left
		}
	}
	// Drover reads the log in either form.
	_ = logfile.Compact(j.Scope().LogPath(), logfile.Head)
	receipt.Entry = a.Entry.Number
	receipt.Allocated = receipt.Allocated || a.Entry.Allocated || j.Allocated()
	// Whatever went wrong after the publication must not keep it from the branch.
	receipt.Published = receipt.Published || durable.Exists(j.Publication())
	return receipt, nil
}

// begun reports whether anything has been done for the run, by this controller or another.
func (j Job) begun(entry model.Entry) bool {
	return entry.Allocated || durable.Exists(j.preparedPath()) || j.Allocated() || j.Alive()
}

func (j Job) work(ctx context.Context, a Assignment) (model.Receipt, error) {
	// This comes before the run's folder, so that a current target leaves none.
	if a.Reach != WaitOnly && !j.begun(a.Entry) {
		receipt, err := a.FindExisting(ctx)
		if err != nil {
			return model.Receipt{}, unlessTerminated(err)
		}
		if receipt != nil {
			return *receipt, nil
		}
	}
	if err := durable.MkdirAll(string(j)); err != nil {
		return model.Receipt{}, fmt.Errorf("make the run's folder: %w", err)
	}
	held, err := lease.Wait(ctx, j.leasePath())
	if err != nil {
		return model.Receipt{}, err
	}
	defer held.Leave()
	for range maxRestarts {
		if receipt, ended := j.Receipt(a.Entry.Number); ended {
			return receipt, nil
		}
		if a.Reach == WaitOnly {
			// The records are final only when the last keeper has gone.
			if err := j.Scope().AwaitIdle(ctx); err != nil {
				return model.Receipt{}, err
			}
			return j.Interrupted(ctx, a.Order.Plan.Drover), nil
		}
		if j.Scope().Cancelled() && !j.Allocated() {
			return model.Receipt{}, model.ErrCancelled
		}
		if err := state.VerifyBinary(a.Order.Plan.Drover); err != nil {
			return model.Receipt{}, model.Haltf(model.GuardRefused, "%v", err)
		}
		if err := j.prepare(ctx, a); err != nil {
			return model.Receipt{}, err
		}
		if a.Reach == PrepareOnly {
			return model.Receipt{Status: model.Pending}, nil
		}
		err := j.runChild(ctx, a, held)
		if errors.Is(err, errShutDown) {
			a.Reach = WaitOnly
		} else if err != nil {
			return model.Receipt{}, err
		}
	}
	if receipt, ended := j.Receipt(a.Entry.Number); ended {
		return receipt, nil
	}
	return model.Receipt{}, model.Haltf(model.Interrupted,
		"the pinned child was killed %d times in a row; is memory short?", maxRestarts)
}
