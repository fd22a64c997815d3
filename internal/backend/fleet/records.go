package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/cluster"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/model"
)

const (
	// callsAtOnce bounds a command's calls to the server.
	callsAtOnce = 16
	// rereadMost bounds the records that are read one by one to make up for the index's lag.
	rereadMost = 300
)

// learn keeps a record, unless a newer one is known.
func (f *Fleet) learn(record workflows.Record) {
	key := record.Key()
	f.mu.Lock()
	defer f.mu.Unlock()
	known, found := f.records[key]
	if !found || record.Version > known.Version {
		f.version++
	}
	if !found || record.Version >= known.Version {
		f.records[key] = record
	}
}

// known returns the newest known record with a key.
func (f *Fleet) known(key string) (workflows.Record, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	record, found := f.records[key]
	return record, found
}

// pick returns the known records that keep accepts, in the order in which they were queued.
// It leaves out the forgotten. keep is called under the fleet's lock.
func (f *Fleet) pick(keep func(workflows.Record) bool) []workflows.Record {
	f.mu.Lock()
	defer f.mu.Unlock()
	var picked []workflows.Record
	for _, record := range f.records {
		if !record.Forgotten && keep(record) {
			picked = append(picked, record)
		}
	}
	slices.SortFunc(picked, func(a, b workflows.Record) int {
		return cmp.Or(a.Queued.Compare(b.Queued), strings.Compare(a.ID, b.ID))
	})
	return picked
}

func anyRecord(workflows.Record) bool { return true }

// look connects and learns every record. It founds no fleet.
func (f *Fleet) look(ctx context.Context) error {
	if err := f.connect(ctx, false); err != nil {
		return err
	}
	return f.survey(ctx)
}

// lookIfStale is look for those who poll: it keeps listing to a small share of the time.
func (f *Fleet) lookIfStale(ctx context.Context) error {
	began := time.Now()
	f.mu.Lock()
	fresh := began.Before(f.staleAt)
	f.mu.Unlock()
	if fresh {
		return nil
	}
	if err := f.look(ctx); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.staleAt = time.Now().Add(max(shortestRest, restFactor*time.Since(began)))
	return nil
}

// survey learns every record. The running ones are exact, and so are all unfinished ones unless they are very many.
func (f *Fleet) survey(ctx context.Context) error {
	if err := f.cluster.List(ctx, f.learn); err != nil {
		return err
	}
	unfinished := f.pick(func(r workflows.Record) bool { return !r.Status.Finished() })
	if len(unfinished) > rereadMost {
		unfinished = withStatus(unfinished, model.Running)
	}
	return each(ctx, unfinished, func(ctx context.Context, r workflows.Record) error { return f.refresh(ctx, r.Key()) })
}

func withStatus(records []workflows.Record, status model.Status) []workflows.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r workflows.Record) bool { return r.Status != status })
}

// glance learns every record from the index. It reads one running target too, to notice if no host is left.
func (f *Fleet) glance(ctx context.Context) error {
	var running string
	err := f.cluster.List(ctx, func(r workflows.Record) {
		f.learn(r)
		if r.Status == model.Running && !r.Unreachable {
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
	record, err := f.cluster.Settled(ctx, key)
	if errors.Is(err, cluster.ErrUnknown) {
		return nil
	}
	if err != nil {
		return err
	}
	f.learn(record)
	return nil
}

// change sends a command about a record's run.
func (f *Fleet) change(ctx context.Context, r workflows.Record, command workflows.Command) error {
	slog.Debug("send a command to a target's workflow", "verb", command.Verb, "run", r.ID)
	command.Run = r.ID
	command.Clone = f.clone
	record, err := f.cluster.Change(ctx, r.Key(), command)
	if err != nil {
		return fmt.Errorf("%s: %w", r.Target.Identity, err)
	}
	f.learn(record)
	return nil
}

// find returns the records of the named targets or, if none is named, all.
func (f *Fleet) find(ctx context.Context, names app.Names) ([]workflows.Record, error) {
	if err := f.look(ctx); err != nil {
		return nil, err
	}
	return f.findKnown(ctx, names)
}

// findKnown is find among the records that are known already.
func (f *Fleet) findKnown(ctx context.Context, names app.Names) ([]workflows.Record, error) {
	if len(names.Targets) == 0 {
		return f.pick(func(r workflows.Record) bool { return names.CoversMethod(r.Run) }), nil
	}
	var index app.RunList
	byRun := map[string]workflows.Record{}
	for _, record := range f.pick(anyRecord) {
		index = append(index, record.Run)
		byRun[record.ID] = record
	}
	resolver := app.Resolver{Index: index, Workspace: f.origin.Root, Program: f.options.Program}
	runs, err := resolver.FindAll(ctx, names)
	if err != nil {
		return nil, err
	}
	records := make([]workflows.Record, len(runs))
	for i, run := range runs {
		records[i] = byRun[run.ID]
	}
	return records, nil
}

// FindAll implements app.Reader.
func (f *Fleet) FindAll(ctx context.Context, names app.Names) ([]model.Run, error) {
	records, err := f.find(ctx, names)
	if err != nil {
		return nil, err
	}
	runs := make([]model.Run, len(records))
	for i, record := range records {
		runs[i] = record.Run
	}
	return runs, nil
}

// each makes a call for every item, several at once and roughly in order, until one fails.
func each[T any](ctx context.Context, items []T, call func(context.Context, T) error) error {
	group, calling := errgroup.WithContext(ctx)
	group.SetLimit(callsAtOnce)
	for _, item := range items {
		if calling.Err() != nil {
			break
		}
		group.Go(func() error { return call(calling, item) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

// sleep waits, unless ctx ends first.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
