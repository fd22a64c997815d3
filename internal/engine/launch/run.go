package launch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// KeeperRole is the hidden command under which the drover binary runs Keep.
const KeeperRole = "__keep"

// secretsVariable hands the keeper what to mask without writing it down.
const secretsVariable = "DROVER_KEEPER_SECRETS"

// maxKeeperStarts bounds keepers that are killed before they start their worker.
const maxKeeperStarts = 10

// Start is a reservation together with what is never recorded.
type Start struct {
	Reservation
	// Drover is the binary that runs the keeper.
	Drover  string
	Env     []string
	Stdin   []byte
	Secrets []string
}

// Run brings the launch to its end, starting a worker at most once over all
// calls by all processes. It calls prepare only if there is a worker to start.
// The record it returns is Settled or Unsettled. Only a cancel marker ends a
// worker early: no context does, because the worker must outlive its driver.
func (l Launch) Run(prepare func() (Start, error)) (Record, error) {
	if err := durable.MkdirAll(string(l)); err != nil {
		return Record{}, fmt.Errorf("make the launch's folder: %w", err)
	}
	for range maxKeeperStarts {
		lock, err := lease.Wait(context.Background(), l.lock())
		if err != nil {
			return Record{}, fmt.Errorf("lock launch %s: %w", l, err)
		}
		record, err := l.read(durable.Exists(l.startedMark()))
		if err != nil || record.State != Unstarted {
			lock.Release()
			return record, err
		}
		if err := l.keep(lock, prepare); err != nil {
			return Record{}, err
		}
	}
	return Record{}, errors.New("the keeper was killed again and again before it could start the worker")
}

// keep reserves the launch, hands lock to a new keeper and waits for that.
func (l Launch) keep(lock *lease.Lease, prepare func() (Start, error)) error {
	keeper, err := l.startKeeper(lock, prepare)
	if err != nil {
		lock.Release()
		return err
	}
	lock.Leave()
	crash.Point("after start keeper")
	_ = keeper.Wait()
	// From the mark on, the launch's own records say what happened.
	if !keeper.ProcessState.Exited() || durable.Exists(l.startedMark()) {
		return nil
	}
	if keeper.ProcessState.ExitCode() == ExitDiskFault {
		return fmt.Errorf("start the keeper: %w", syscall.ENOSPC)
	}
	return fmt.Errorf("the keeper of %s ended with %s before starting the worker", l, keeper.ProcessState)
}

func (l Launch) startKeeper(lock *lease.Lease, prepare func() (Start, error)) (*exec.Cmd, error) {
	start, err := prepare()
	if err != nil {
		return nil, err
	}
	start.Boot = host.Boot()
	start.At = time.Now()
	if err := os.WriteFile(l.Stdin(), start.Stdin, 0o600); err != nil {
		return nil, fmt.Errorf("write the worker's input: %w", err)
	}
	if err := durable.WriteJSON(l.reservation(), start.Reservation); err != nil {
		return nil, fmt.Errorf("reserve the launch: %w", err)
	}
	busy, err := lease.Share(context.Background(), start.Scope.busyLock())
	if err != nil {
		return nil, fmt.Errorf("take the lock that shows a living keeper: %w", err)
	}
	defer busy.Leave()
	log, err := start.Scope.OpenLog()
	if err != nil {
		return nil, err
	}
	defer log.Close()
	secrets, err := json.Marshal(start.Secrets)
	if err != nil {
		return nil, fmt.Errorf("encode what the keeper masks: %w", err)
	}
	keeper := exec.Command(start.Drover, KeeperRole, string(l))
	keeper.Dir = string(l)
	keeper.Env = append(slices.Clip(start.Env), markerVariable+"=", secretsVariable+"="+string(secrets))
	keeper.Stderr = log
	keeper.ExtraFiles = []*os.File{lock.File(), busy.File()}
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	crash.Point("before start keeper")
	if err := keeper.Start(); err != nil {
		return nil, fmt.Errorf("start the keeper: %w", err)
	}
	slog.Debug("started a keeper", "launch", l, "pid", keeper.Process.Pid)
	return keeper, nil
}

// Suspend ends the launch's worker so that it can be relaunched later.
func (l Launch) Suspend(scope Scope) error { return scope.Raise(l.suspendMark()) }

// Await returns once the launch has no keeper.
func (l Launch) Await(ctx context.Context) error { return lease.AwaitFree(ctx, l.lock()) }

// Acknowledge settles an unsettled launch on the operator's word, as Abandoned
// or Adopted. It refuses while a process of the launch can be seen alive.
func (l Launch) Acknowledge(end End, secrets []string) error {
	lock, err := lease.Try(l.lock())
	if err != nil {
		return fmt.Errorf("launch %s: %w", l, err)
	}
	defer lock.Release()
	record, err := l.read(durable.Exists(l.startedMark()))
	if err != nil || record.State != Unsettled {
		return err
	}
	if err := l.CheckQuiet(); err != nil {
		return err
	}
	slog.Debug("settling a launch on the operator's word", "launch", l, "end", end)
	return l.settle(record.Reservation, Settlement{End: end, ExitCode: -1}, newMasker(secrets))
}

// CheckQuiet returns an error that names the launch's living processes, if it has any.
func (l Launch) CheckQuiet() error {
	if alive := l.Survivors(); len(alive) > 0 {
		return fmt.Errorf("processes of the unsettled launch are still alive; "+
			"wait for them to finish, or end them with: %s", KillCommand(alive))
	}
	return nil
}

// KillCommand is the shell command that ends the given processes.
func KillCommand(processes []host.Process) string {
	words := []string{"kill"}
	for _, process := range processes {
		words = append(words, fmt.Sprint(process.PID))
	}
	return strings.Join(words, " ")
}
