package job

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/crash"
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
		// Doubt outranks the crash: the next command would clear a failure's pause.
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

func (j Job) work(ctx context.Context, a Assignment) (model.Receipt, error) {
	// This comes before the run's folder, so that a current target leaves none.
	if a.Reach != WaitOnly && !a.Entry.Allocated && !durable.Exists(j.preparedPath()) && !j.Allocated() && !j.Alive() {
		if receipt, err := a.FindExisting(ctx); err != nil {
			return model.Receipt{}, err
		} else if receipt != nil {
			return *receipt, nil
		}
	}
	if err := durable.MkdirAll(string(j)); err != nil {
		return model.Receipt{}, err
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
		if err := j.enter(ctx, a, held); err != nil {
			return model.Receipt{}, err
		}
	}
	if receipt, ended := j.Receipt(a.Entry.Number); ended {
		return receipt, nil
	}
	return model.Receipt{}, model.Haltf(model.Interrupted, "the pinned child was killed %d times in a row; is memory short?", maxRestarts)
}

// enter runs the pinned child once. It returns nil if the child left a receipt
// or was killed from outside, which calls for another entry.
func (j Job) enter(ctx context.Context, a Assignment, held *lease.Lease) error {
	entry, err := json.Marshal(a.Entry)
	if err != nil {
		return err
	}
	log, err := j.Scope().OpenLog()
	if err != nil {
		return err
	}
	defer log.Close()
	logged, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	child := exec.Command(a.Order.Plan.Drover.Path, ChildRole, VerbRun, string(j), string(entry))
	child.Dir = j.Worktree()
	if !durable.Exists(child.Dir) {
		return model.Haltf(model.GuardRefused, "the worktree %s is gone", child.Dir)
	}
	child.Env = append(os.Environ(), CredentialVariable+"="+a.Order.Target.Credential, CredentialRepoVariable+"="+a.Order.Target.CredentialRepo)
	child.Stdout, child.Stderr = log, log
	child.ExtraFiles = []*os.File{held.File()}
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	crash.Point("before start child")
	if err := child.Start(); err != nil {
		return err
	}
	crash.Point("after start child")
	exited := make(chan struct{})
	go func() { _ = child.Wait(); close(exited) }()
	select {
	case <-exited:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if _, ended := j.Receipt(a.Entry.Number); ended || !child.ProcessState.Exited() {
		return nil
	}
	if child.ProcessState.ExitCode() == launch.ExitDiskFault {
		return model.Haltf(model.DiskFault, "the disk at %s is full or failing", j.State())
	}
	if diedOfMemory(log.Name(), logged) {
		return j.endOutOfMemory(ctx, a)
	}
	return model.Haltf(model.Crashed, "the pinned child crashed (%s); its last words are in %s", child.ProcessState, log.Name())
}
