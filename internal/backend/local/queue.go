// Package local is the backend that runs a queue on one machine: the controller, and the
// operations on its records. Start records targets and returns a Controller; its Run claims
// them, hands each to a pinned child through package job, and integrates what they publish.
package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/engine/holds"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/engine/run"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/state"
	"github.com/drover-cli/drover/internal/sys/wakeup"
	"github.com/drover-cli/drover/internal/workspace"
)

// Queue is one workspace's queue. It is safe for concurrent use.
type Queue struct {
	Workspace workspace.Workspace
	State     state.Dir
	Ledger    *ledger.Ledger
	Holds     holds.Store

	doubts run.Doubts

	mu    sync.Mutex
	store *store.Store
}

// Open finds the queue of the workspace that dir is in. It creates no state.
func Open(ctx context.Context, dir string) (*Queue, error) {
	ws, err := workspace.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	folder, err := state.For(ws.Root, ws.GitDir)
	if err != nil {
		return nil, err
	}
	q := &Queue{Workspace: ws, State: folder, Ledger: ledger.In(string(folder))}
	q.Holds = holds.In(folder, q.Ledger)
	q.tie()
	return q, nil
}

// tie lets the state folder follow the workspace if that is moved. Without it,
// in a read-only repository for one, everything else still works.
func (q *Queue) tie() {
	if durable.Exists(q.State.Runs()) {
		_ = q.State.Tie(q.Workspace.Root, q.Workspace.GitDir)
	}
}

// Close releases the databases.
func (q *Queue) Close() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	err := q.Ledger.Close()
	if q.store != nil {
		err = errors.Join(err, q.store.Close())
	}
	return err
}

const databaseName = "queue.db"

func (q *Queue) databasePath() string { return q.State.Path(databaseName) }
func (q *Queue) lockPath() string     { return q.State.Path("controller.lock") }

// wakeupPath is where a controller listens for changes to the queue.
func (q *Queue) wakeupPath() string { return q.State.Path("controller.bell") }

// LogPath is where a detached controller writes.
func (q *Queue) LogPath() string { return q.State.Path("controller.log") }

// records opens the queue's database, creating it if need be.
func (q *Queue) records(ctx context.Context) (*store.Store, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.store != nil {
		return q.store, nil
	}
	if err := q.State.Create(); err != nil {
		return nil, err
	}
	q.tie()
	opened, err := store.Open(ctx, q.databasePath())
	if err != nil {
		return nil, err
	}
	q.store = opened
	return opened, nil
}

// existing is records for readers: nil if nothing was ever recorded.
func (q *Queue) existing(ctx context.Context) (*store.Store, error) {
	if !durable.Exists(q.databasePath()) {
		return nil, nil
	}
	return q.records(ctx)
}

// Controlled reports whether a controller is at work.
func (q *Queue) Controlled() bool { return lease.Held(q.lockPath()) }

// lock takes the controller's lock.
func (q *Queue) lock(ctx context.Context) (*lease.Lease, *store.Store, error) {
	records, err := q.records(ctx)
	if err != nil {
		return nil, nil, err
	}
	if err := q.State.CheckLocking(); err != nil {
		return nil, nil, err
	}
	held, err := lease.Try(q.lockPath())
	if errors.Is(err, lease.ErrHeld) {
		return nil, nil, app.ErrControlled
	}
	if err != nil {
		return nil, nil, fmt.Errorf("take the controller's lock: %w", err)
	}
	q.State.KeepReserve()
	// The lock's time tells watchers when the invocation began.
	_ = os.Chtimes(q.lockPath(), time.Time{}, time.Now())
	return held, records, nil
}

// wake makes a running controller look at the queue again.
func (q *Queue) wake() { wakeup.Signal(q.wakeupPath()) }

func (q *Queue) job(run string) job.Job { return job.At(q.State, run) }
