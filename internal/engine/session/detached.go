package session

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/state"
	"github.com/drover-cli/drover/internal/sys/wakeup"
	"github.com/drover-cli/drover/internal/workspace/method"
)

// DriverRole is the hidden command under which the drover binary runs Drive: drover __drive STATE SESSION.
const DriverRole = "__drive"

// countCall asks for a driver's attention. A tree has work for as long as it has
// more calls than were served, so that none is lost when a driver is killed or
// is just leaving. Each call also counts as a retry of what was turned away.
const countCall = `UPDATE trees SET calls = calls + 1 WHERE id = ? AND run = ''`

// summon has a driver look at the tree: the one at work, or else a new one.
func (r *Registry) summon(ctx context.Context, t tree) error {
	held, err := lease.Try(leasePath(t.scope))
	switch {
	case errors.Is(err, lease.ErrHeld):
		t.scope.Wake()
		return nil
	case err == nil:
		defer held.Leave()
		err = r.startDriver(t, held)
	}
	if err == nil || model.IsDiskFault(err) {
		return err
	}
	// On record, the refusal holds up this tree alone.
	return r.leave(ctx, t.id, -1, model.Haltf(model.GuardRefused, "the session's driver cannot be started: %v", err))
}

func (r *Registry) startDriver(t tree, held *lease.Lease) error {
	if err := state.VerifyBinary(t.plan.Drover); err != nil {
		return err
	}
	log, err := t.scope.OpenLog()
	if err != nil {
		return err
	}
	defer log.Close()
	process := exec.Command(t.plan.Drover.Path, DriverRole, string(r.dir), t.id)
	process.Dir, process.Stdout, process.Stderr = string(t.scope), log, log
	process.ExtraFiles = []*os.File{held.File()}
	process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	crash.Point("before start driver")
	if err := process.Start(); err != nil {
		return err
	}
	crash.Point("after start driver")
	go func() { _ = process.Wait() }()
	return nil
}

// leave records that a driver has served the given number of calls, or all of them for -1.
func (r *Registry) leave(ctx context.Context, id string, calls int, cause error) error {
	halt := haltOf(cause)
	return r.write(ctx, "leave tree", func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE trees SET served = iif(?1 < 0, calls, ?1), stuck = ?2 WHERE id = ?3`, calls, string(halt.Code), id)
		if err == nil && cause != nil {
			_, err = tx.ExecContext(ctx, `UPDATE sessions SET halt_code = ?, halt_reason = ? WHERE id = ?`, string(halt.Code), halt.Reason, id)
		}
		return err
	})
}

// Drive is the driver of a tree outside an analysis. It is given the tree's
// lease as descriptor 3, and returns when every call has been served.
func Drive(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return errors.New("a session's driver is started by drover alone")
	}
	held, r := lease.Inherit(3), In(state.Dir(args[0]))
	defer r.Close()
	if err := r.open(ctx); err != nil {
		return err
	}
	for {
		t, err := r.tree(ctx, args[1])
		if err == nil && t.calls > t.served {
			err = r.leave(ctx, t.id, t.calls, r.serve(ctx, t))
		}
		held.Release()
		// Whoever called while the lease was held counts on this look.
		if err == nil {
			t, err = r.tree(ctx, t.id)
		}
		if err != nil || t.calls == t.served {
			return err
		}
		if held, err = lease.Try(leasePath(t.scope)); errors.Is(err, lease.ErrHeld) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// serve drives the tree as far as it can go.
func (r *Registry) serve(ctx context.Context, t tree) error {
	if err := t.prepare(); err != nil {
		return model.Gravest(err, model.Because(model.GuardRefused))
	}
	d := &driver{Registry: r, method: t.plan.Method, folders: t.folders(), rootSettled: func() { wakeup.SignalAll(t.waiters()) }}
	workers, err := turn.NewWorkers(t.workers, t.scope, t.folders(), nil)
	if err != nil {
		return err
	}
	if d.instructions, err = method.Instructions(t.plan.Method, t.worktree()); err != nil {
		return err
	}
	d.runner = func() (turn.Runner, error) {
		now, err := r.tree(ctx, t.id)
		return turn.Runner{
			Scope: t.scope, Places: harness.Places{Drover: t.plan.Drover.Path, Worktree: t.worktree()},
			Ledger: r.ledger, Account: t.account(), Run: t.id, Workers: workers, Timeout: now.timeout, Grant: now.calls,
		}, err
	}
	// The scope is woken for the driver's own reasons too, which are no cause to try again.
	seen := t.calls
	d.rung = func() {
		if now, err := r.tree(ctx, t.id); err == nil && now.calls > seen {
			seen = now.calls
			d.retryHalted()
		}
	}
	stop, err := d.listen(t.scope, t.id)
	if err != nil {
		return err
	}
	defer stop()
	root := &conversation{driver: d, self: node{id: t.id}, profile: t.plan.Method.Profile}
	last, err := root.drive(ctx)
	if err == nil && root.self.delegation != "" {
		err = r.complete(ctx, root.self, last)
	}
	return err
}

// prepare makes sure of the recorded code. A worktree holds nothing but the
// snapshot, so one that differs is made again, unless a worker is using it.
func (t tree) prepare() error {
	if err := state.VerifySelf(t.plan.Drover); err != nil {
		return err
	}
	if err := method.Verify(t.plan.Method, t.worktree()); err == nil || t.scope.Busy() {
		return err
	}
	if err := durable.RemoveAll(t.worktree()); err != nil {
		return err
	}
	if err := method.Checkout(t.plan.Method, t.worktree()); err != nil {
		return err
	}
	return method.Verify(t.plan.Method, t.worktree())
}
