package job

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/workspace/method"
)

// prepared marks a finished worktree. Nothing in a worktree is synced, so the
// mark holds for one boot only.
type prepared struct {
	Boot  string `json:"boot"`
	Grant int    `json:"grant"`
}

func (j Job) preparedPath() string { return j.path("prepared.json") }

// Install is the launch of the method's install command.
func (j Job) Install() launch.Launch { return launch.Launch(j.path("install")) }

// prepare makes the worktree, or finishes or redoes a half-made one. The caller holds the lease.
func (j Job) prepare(ctx context.Context, a Assignment) error {
	mark := prepared{Boot: host.Boot(), Grant: a.Entry.Grant}
	old, found, _ := durable.ReadJSON[prepared](j.preparedPath())
	if old == mark {
		return nil
	}
	// A worktree that someone changed is for the child's guard to refuse. Only a
	// retry replaces it.
	if old.Boot == mark.Boot && found && method.Verify(a.Order.Plan.Method, j.Worktree()) == nil {
		return durable.CacheJSON(j.preparedPath(), mark)
	}
	if err := durable.CacheJSON(j.OrderPath(), a.Order); err != nil {
		return err
	}
	if err := j.makeWorktree(ctx, a); err != nil {
		return err
	}
	for _, profile := range a.Order.Plan.Method.Profiles() {
		if command := profile.Settings.Command; len(command) > 0 {
			if _, err := harness.Resolve(command, j.Worktree(), searchPath(a.Order)); err != nil {
				return fmt.Errorf("profile %s: %w", profile.Name, err)
			}
		}
	}
	return durable.CacheJSON(j.preparedPath(), mark)
}

func searchPath(order model.Order) string {
	return filepath.Dir(order.Plan.Drover.Path) + string(os.PathListSeparator) + os.Getenv("PATH")
}

func (j Job) checkOut(order model.Order) error {
	if err := durable.RemoveAll(j.Worktree()); err != nil {
		return err
	}
	return method.Checkout(order.Plan.Method, j.Worktree())
}

// makeWorktree runs install under a keeper, so that it survives the controller
// and leaves no process behind. An install costs nothing to repeat, so one that
// is in doubt is simply done again.
func (j Job) makeWorktree(ctx context.Context, a Assignment) error {
	if len(a.Order.Plan.Method.Install) == 0 {
		return j.checkOut(a.Order)
	}
	install := j.Install()
	defer context.AfterFunc(ctx, func() { _ = install.Suspend(j.Scope()) })()
	for ctx.Err() == nil {
		record, err := install.Run(func() (launch.Start, error) { return j.stageInstall(ctx, a) })
		if err != nil {
			return err
		}
		ours := record.State == launch.Settled && !record.Reservation.Rebooted() && record.Reservation.Grant == a.Entry.Grant
		if ours && record.Settlement.End != launch.Suspended && !record.Settlement.DiskFull {
			return installError(install, record)
		}
		// What is left of an old installer must not write into the new worktree.
		for alive := install.Survivors(); len(alive) > 0 && ctx.Err() == nil; alive = install.Survivors() {
			for _, process := range alive {
				_ = syscall.Kill(process.PID, syscall.SIGKILL)
			}
		}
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
		return model.Haltf(model.PreparationFailed, "install %s %s", strings.ReplaceAll(string(settled.End), "_", " "), settled.Message)
	case settled.ExitCode != 0:
		return model.Haltf(model.PreparationFailed, "install exited with %d: %s", settled.ExitCode, lastWords(install.Stderr()))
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
