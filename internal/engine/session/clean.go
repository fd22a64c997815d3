package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/state"
)

// Clean removes the worktree, logs and files of each tree outside an analysis
// that is answered and has delivered everything, and counts the others as kept.
// Prompts, replies and results stay on record, since nobody may have read them.
func (r *Registry) Clean(ctx context.Context) (removed, kept int, err error) {
	if exists, err := r.exists(ctx); !exists {
		return 0, 0, err
	}
	trees, err := r.trees(ctx, `WHERE run = ''`)
	if err != nil {
		return 0, 0, err
	}
	for _, t := range trees {
		if !durable.Exists(string(t.scope)) {
			continue
		}
		switch err := r.discardFinished(ctx, t); {
		case err == nil:
			removed++
		case errors.Is(err, errAtWork), errors.Is(err, errUnfinished):
			kept++
		case !errors.Is(err, fs.ErrNotExist):
			return removed, kept, err
		}
	}
	return removed, kept, durable.RemoveAll(r.discarded())
}

// Remove deletes a root session outside an analysis and its descendants, with
// their records, however they ended. It refuses while any of them is at work.
func (r *Registry) Remove(ctx context.Context, id string) error {
	n, err := r.find(ctx, id)
	if err != nil {
		return err
	}
	if n.run != "" || n.parent != "" {
		return fmt.Errorf("it is removed only with all of session %s", n.tree)
	}
	t, err := r.tree(ctx, n.id)
	if err != nil {
		return err
	}
	if err := r.discard(t, t.checkQuiet); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return errors.Join(r.forget(ctx, `t.id = ?`, t.id), durable.RemoveAll(r.discarded()))
}

var (
	errAtWork     = errors.New("it is running; stop it first with `drover cancel`")
	errUnfinished = errors.New("it is unfinished")
)

func (r *Registry) discarded() string { return r.dir.Path("sessions", "discarded") }

// discard takes a tree's folder away if check allows. That is one step, under the
// tree's lease, so no driver ever finds half of the launches and repeats the rest.
func (r *Registry) discard(t tree, check func() error) error {
	held, err := lease.Try(leasePath(t.scope))
	if errors.Is(err, lease.ErrHeld) {
		return errAtWork
	} else if err != nil {
		return err
	}
	defer held.Release()
	if t.scope.Busy() {
		return errAtWork
	}
	if err := check(); err != nil {
		return err
	}
	if err := durable.MkdirAll(r.discarded()); err != nil {
		return err
	}
	return durable.Rename(string(t.scope), filepath.Join(r.discarded(), t.id))
}

func (r *Registry) discardFinished(ctx context.Context, t tree) error {
	check := func() error { return r.checkFinished(ctx, t.id) }
	if err := check(); err != nil {
		return err
	}
	err := r.discard(t, check)
	if errors.Is(err, errUnfinished) {
		// A prompt came between the two checks, and its sender may have taken our lease for a driver's.
		return cmp.Or(r.summon(ctx, t), err)
	}
	return err
}

func (r *Registry) checkFinished(ctx context.Context, id string) error {
	root, err := r.Find(ctx, id)
	if err != nil {
		return err
	}
	if root.Status != Answered {
		return errUnfinished
	}
	// A cancelled child may have left results of its own children, and a root's result waits to be collected.
	undelivered, err := r.nodes(ctx, `s.tree = ? AND EXISTS (SELECT 1 FROM delegations WHERE id = s.delegation AND status <> 'delivered')`, id)
	if err == nil && len(undelivered) > 0 {
		return errUnfinished
	}
	return err
}

// checkQuiet refuses while a process of an unsettled launch is alive.
func (t tree) checkQuiet() error {
	// Evidence that cannot be read is all the more reason to let it be removed.
	traces, _ := turn.Traces(t.folders())
	for _, trace := range traces {
		if trace.State == launch.Unsettled {
			if err := trace.Launch.CheckQuiet(); err != nil {
				return err
			}
		}
	}
	return nil
}

// EachPinned visits the binary and the snapshot of each session in dir that is outside
// an analysis and can still take a turn. It leaves the records as they are.
func EachPinned(ctx context.Context, dir state.Dir, visit func(binary, snapshot string)) error {
	r := In(dir)
	defer r.Close()
	if !durable.Exists(r.path()) {
		return nil
	}
	var err error
	if r.database, err = schema().Peek(ctx, r.path()); err != nil {
		return err
	}
	trees, err := r.trees(ctx, `WHERE run = ''`)
	for _, t := range trees {
		if durable.Exists(string(t.scope)) {
			visit(t.plan.Drover.Path, t.plan.Method.Snapshot)
		}
	}
	return err
}
