// Package fleet runs a workspace's targets on many hosts. Temporal places the
// work, origin carries the results, and each host runs them as drover does.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/cluster"
	"github.com/drover-cli/drover/internal/backend/fleet/node"
	"github.com/drover-cli/drover/internal/backend/fleet/origin"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/model"
)

// callsAtOnce bounds a command's calls to the server.
const callsAtOnce = 16

// Fleet is a fleet as one clone sees it, for one command.
type Fleet struct {
	// local makes intake's checks. Its state folder has no queue.
	local  *local.Queue
	depot  origin.Remote
	server cluster.Server
	// board is nil until it is needed, and for as long as origin has no fleet.
	board *cluster.Client
	clone string

	mu      sync.Mutex
	observe func(app.Event)
	// records are the newest known, by key.
	records map[string]workflows.Record
	// refused has the integrations that this command has tried in vain, and
	// integrated those that it has made, by run.
	refused    map[string]string
	integrated map[string]bool
}

// Open prepares to reach the fleet of q's workspace.
func Open(q *local.Queue, server cluster.Server, observe func(app.Event)) *Fleet {
	return &Fleet{
		// A folder of its own keeps the fleet's ledger apart from that of a drover in the same clone.
		local: &local.Queue{Workspace: q.Workspace, State: q.State + "-fleet", Ledger: q.Ledger},
		depot: origin.Remote{Workspace: q.Workspace}, server: server, observe: observe,
		records: map[string]workflows.Record{}, refused: map[string]string{}, integrated: map[string]bool{},
	}
}

// Close hangs up.
func (f *Fleet) Close() {
	if f.board != nil {
		f.board.Close()
	}
}

// connect reaches the server. With found it founds the fleet if origin has none yet.
func (f *Fleet) connect(ctx context.Context, found bool) error {
	if f.board != nil {
		return nil
	}
	name, err := f.depot.Fleet(ctx, found)
	if err == nil {
		f.clone, err = f.depot.Clone(ctx)
	}
	if err != nil {
		return err
	}
	if name == "" {
		name = "unfounded" // it has no targets, but a wrong address is still an error
	}
	f.board, err = cluster.Dial(ctx, f.server, name, found, func(text string) { f.note("%s", text) })
	return err
}

// Work makes this clone a host, until drain is closed and its runs are delivered, or ctx ends.
func (f *Fleet) Work(ctx context.Context, drain <-chan struct{}, jobs int) error {
	if err := f.connect(ctx, true); err != nil {
		return err
	}
	// Runs inherit this environment, and an agent has no business with the server's key.
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "TEMPORAL_") {
			_ = os.Unsetenv(name)
		}
	}
	return node.Run(ctx, drain, node.Config{Board: f.board, Depot: f.depot, State: f.local.State, Jobs: jobs, Observe: f.observe})
}

func (f *Fleet) note(format string, args ...any) {
	f.observe(app.Event{Note: fmt.Sprintf(format, args...)})
}

// learn keeps a record, unless a newer one is known.
func (f *Fleet) learn(record workflows.Record) {
	key := record.Key()
	f.mu.Lock()
	defer f.mu.Unlock()
	if known, ok := f.records[key]; !ok || record.Version >= known.Version {
		f.records[key] = record
	}
}

// pick returns the known records that keep accepts.
func (f *Fleet) pick(keep func(workflows.Record) bool) (picked []workflows.Record) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, record := range f.records {
		if keep(record) {
			picked = append(picked, record)
		}
	}
	return inOrder(picked)
}

// rereadMost bounds the records that are read one by one to make up for the index's lag.
const rereadMost = 300

// survey learns every record. The running ones are exact, and unless they are very many all unfinished ones.
func (f *Fleet) survey(ctx context.Context) error {
	if err := f.board.List(ctx, f.learn); err != nil {
		return err
	}
	unfinished := f.pick(func(r workflows.Record) bool { return !r.Status.Finished() })
	if len(unfinished) > rereadMost {
		unfinished = slices.DeleteFunc(unfinished, func(r workflows.Record) bool { return r.Status != model.Running })
	}
	return each(ctx, unfinished, func(ctx context.Context, r workflows.Record) error { return f.refresh(ctx, r.Key()) })
}

// glance learns every record from the index. It reads one running target too, to notice if no host is left.
func (f *Fleet) glance(ctx context.Context) error {
	var running string
	err := f.board.List(ctx, func(r workflows.Record) {
		if f.learn(r); r.Status == model.Running && !r.Unreachable {
			running = r.Key()
		}
	})
	if err != nil || running == "" {
		return err
	}
	return f.refresh(ctx, running)
}

// refresh learns a record as it is now.
func (f *Fleet) refresh(ctx context.Context, key string) error {
	record, err := f.board.Settled(ctx, key)
	if err == nil {
		f.learn(record)
	} else if errors.Is(err, cluster.ErrUnknown) {
		return nil
	}
	return err
}

// change sends a command about a record's run.
func (f *Fleet) change(ctx context.Context, r workflows.Record, command workflows.Command) error {
	command.Run, command.Clone = r.ID, f.clone
	record, err := f.board.Change(ctx, r.Key(), command)
	if err != nil {
		return fmt.Errorf("%s: %w", r.Target.Identity, err)
	}
	f.learn(record)
	return nil
}

// each makes a call for every item, several at once and roughly in order, until one fails.
func each[T any](ctx context.Context, items []T, call func(context.Context, T) error) error {
	group, calling := errgroup.WithContext(ctx)
	group.SetLimit(callsAtOnce)
	for _, item := range items {
		if calling.Err() == nil {
			group.Go(func() error { return call(calling, item) })
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
