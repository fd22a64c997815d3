package job

import (
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
)

// makeWorktree runs install under a keeper, so that it survives the controller
// and leaves no process behind. An install costs nothing to repeat, so one that
// is in doubt is simply done again.
func (j Job) makeWorktree(ctx context.Context, a Assignment) error {
	if len(a.Order.Plan.Method.Install) == 0 {
		return j.checkOut(a.Order)
	}
	install := j.Install()
	stop := context.AfterFunc(ctx, func() { _ = install.Suspend(j.Scope()) })
	defer stop()
	began := time.Now()
	for ctx.Err() == nil {
		record, err := install.Run(func() (launch.Start, error) { return j.stageInstall(ctx, a) })
		if err != nil {
			return err
		}
		if installStands(record, a.Entry.Grant) {
			return installError(install, record)
		}
		if record.Settlement.End == launch.Suspended && record.Settlement.At.After(began) && isShutdown(ctx) {
			return errShutDown
		}
		// What is left of an old installer must not write into the new worktree.
		killSurvivors(ctx, install)
		crash.Point("before discard install")
		if err := durable.RemoveAll(string(install)); err != nil {
			return err
		}
		if record.Settlement.DiskFull {
			return fmt.Errorf("install: %w", syscall.ENOSPC)
		}
	}
	return context.Cause(ctx)
}

func killSurvivors(ctx context.Context, install launch.Launch) {
	for ctx.Err() == nil {
		alive := install.Survivors()
		if len(alive) == 0 {
			return
		}
		for _, process := range alive {
			_ = syscall.Kill(process.PID, syscall.SIGKILL) // it may have ended by itself
		}
	}
}

// installStands reports whether an install ran to an end that counts under this grant.
func installStands(record launch.Record, grant int) bool {
	if record.State != launch.Settled || record.Reservation.Rebooted() || record.Reservation.Grant != grant {
		return false
	}
	return record.Settlement.End != launch.Suspended && !record.Settlement.DiskFull
}

func (j Job) stageInstall(ctx context.Context, a Assignment) (launch.Start, error) {
	// A suspension that came before the launch had a folder left no mark.
	if ctx.Err() != nil {
		return launch.Start{}, context.Cause(ctx)
	}
	plan := a.Order.Plan
	if err := j.checkOut(a.Order); err != nil {
		return launch.Start{}, err
	}
	argv, err := harness.Resolve(plan.Method.Install, j.Worktree(), searchPath(a.Order))
	if err != nil {
		return launch.Start{}, fmt.Errorf("install: %w", err)
	}
	// One that began after the signal would seem to have outlived it.
	if j.mayBeShuttingDown() {
		return launch.Start{}, errShutDown
	}
	return launch.Start{
		Reservation: launch.Reservation{
			Label: launch.Label{Role: "install", Grant: a.Entry.Grant},
			Argv:  argv, Dir: j.Worktree(), Timeout: max(a.Entry.Timeout, model.DefaultTimeout), Scope: j.Scope(),
		},
		Drover: plan.Drover.Path,
		// An installer is the user's own and may need their registry tokens.
		Env: append(git.Unredirected(os.Environ()), "PATH="+searchPath(a.Order), "PWD="+j.Worktree(),
			"DROVER_WORKTREE="+j.Worktree(), "DROVER_TARGET="+a.Order.Target.Identity),
		Secrets: harness.Secrets(os.Environ()),
	}, nil
}

func installError(install launch.Launch, record launch.Record) error {
	switch settled := record.Settlement; {
	case settled.End == launch.Cancelled:
		return model.ErrCancelled
	case settled.End != launch.Exited:
		end := strings.ReplaceAll(string(settled.End), "_", " ")
		return model.Haltf(model.PreparationFailed, "install %s %s", end, settled.Message)
	case settled.ExitCode != 0:
		return model.Haltf(model.PreparationFailed,
			"install exited with %d: %s", settled.ExitCode, lastWords(install.Stderr()))
	}
	return nil
}

// lastWords is the end of a log, on one line.
func lastWords(path string) string {
	var lines []string
	keep := func(line []byte) { lines = append(lines[max(0, len(lines)-2):], fmt.Sprintf("%.300s", line)) }
	log := launch.NewTail(path)
	log.Read(keep)
	log.Flush(keep)
	return strings.Join(strings.Fields(strings.Join(lines, " ")), " ")
}
