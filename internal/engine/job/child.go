package job

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"syscall"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// runChild runs the pinned child once. It returns nil if the child left a receipt
// or was killed from outside, which calls for another entry.
func (j Job) runChild(ctx context.Context, a Assignment, held *lease.Lease) error {
	if j.mayBeShuttingDown() {
		return errShutDown
	}
	entry, err := json.Marshal(a.Entry)
	if err != nil {
		return fmt.Errorf("encode the entry: %w", err)
	}
	log, err := j.Scope().OpenLog()
	if err != nil {
		return err
	}
	defer log.Close()
	logged, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return fmt.Errorf("find the end of the run's log: %w", err)
	}
	child := exec.Command(a.Order.Plan.Drover.Path, ChildRole, VerbRun, string(j), string(entry))
	child.Dir = j.Worktree()
	if !durable.Exists(child.Dir) {
		return model.Haltf(model.GuardRefused, "the worktree %s is gone", child.Dir)
	}
	child.Env = append(os.Environ(),
		CredentialVariable+"="+a.Order.Target.Credential,
		CredentialRepoVariable+"="+a.Order.Target.CredentialRepo)
	child.Stdout, child.Stderr = log, log
	child.ExtraFiles = []*os.File{held.File()}
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	crash.Point("before start child")
	if err := host.WithCoarseTimers(child.Start); err != nil {
		return fmt.Errorf("start the pinned child: %w", err)
	}
	crash.Point("after start child")
	slog.Debug("pinned child started", "run", a.Order.Run, "entry", a.Entry.Number, "pid", child.Process.Pid)
	exited := make(chan struct{})
	go func() {
		_ = child.Wait() // ProcessState says how it ended
		close(exited)
	}()
	select {
	case <-exited:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if _, ended := j.Receipt(a.Entry.Number); ended {
		return nil
	}
	if diedOfTermination(child.ProcessState) && isShutdown(ctx) {
		return errShutDown
	}
	if !child.ProcessState.Exited() {
		return nil
	}
	if child.ProcessState.ExitCode() == launch.ExitDiskFault {
		return model.Haltf(model.DiskFault, "the disk at %s is full or failing", j.State())
	}
	if diedOfMemory(log.Name(), logged) {
		return j.endOutOfMemory(ctx, a)
	}
	return model.Haltf(model.Crashed,
		"the pinned child crashed (%s); its last words are in %s", child.ProcessState, log.Name())
}
