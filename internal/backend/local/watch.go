package local

import (
	"context"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
)

// These pace Watch. A look at an unchanged queue reads only its totals and running runs.
const watchEvery, watchAtLeastEvery = 500 * time.Millisecond, 3 * time.Second

// Watch reports what happens, as a controller does, from outside and changing
// nothing. It returns when nothing is at work any more, or ctx ends.
func (q *Queue) Watch(ctx context.Context, observe func(app.Event)) error {
	records, err := q.existing(ctx)
	if records == nil {
		return err
	}
	w := watcher{queue: q, records: records, observe: observe}
	for {
		began := time.Now()
		atWork, err := w.look(context.WithoutCancel(ctx))
		if err != nil || !atWork {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		// A huge queue that changes all the time is looked at less often.
		case <-time.After(min(max(watchEvery, 10*time.Since(began)), watchAtLeastEvery)):
		}
	}
}

// InvocationStatus is Recorded for the targets of the controller at work, and when it
// began. With no controller it covers every target.
func (q *Queue) InvocationStatus(ctx context.Context) (model.Summary, error) {
	records, err := q.existing(ctx)
	if err != nil {
		return model.Summary{}, err
	}
	if records == nil || !q.Controlled() {
		return q.Recorded(ctx)
	}
	invocation, err := records.Invocation(ctx)
	if err != nil {
		return model.Summary{}, err
	}
	summary, err := q.summary(ctx, records, invocation.Number)
	if lock, err := os.Stat(q.lockPath()); err == nil {
		summary.Began = lock.ModTime()
	}
	return summary, err
}

// InvocationStatus is Recorded without the targets that earlier invocations finished.
func (c *Controller) InvocationStatus(ctx context.Context) (model.Summary, error) {
	return c.queue.summary(ctx, c.records, c.Invocation)
}

type watcher struct {
	holds   app.HoldNews
	queue   *Queue
	records *store.Store
	observe func(app.Event)
	last    model.Summary
	// statuses are those last seen, by row. It is nil before the first look.
	statuses map[int64]model.Status
}

func (w *watcher) look(ctx context.Context) (atWork bool, err error) {
	// Asked first, so that what a controller does last is seen before Watch ends.
	controlled := w.queue.Controlled()
	now, err := w.queue.Recorded(ctx)
	if err != nil {
		return false, err
	}
	atWork = controlled || now.Controlled || now.Counts[model.Running] > 0
	if w.statuses == nil && !atWork {
		return false, nil
	}
	if w.statuses == nil || !maps.Equal(now.Counts, w.last.Counts) {
		err = w.reportTargets(ctx)
	}
	w.reportPauses(now)
	w.last = now
	return atWork, err
}

func (w *watcher) reportTargets(ctx context.Context) error {
	first := w.statuses == nil
	if first {
		w.statuses = map[int64]model.Status{}
	}
	var changed []int64
	err := w.records.Statuses(ctx, func(row int64, status model.Status) {
		was, known := w.statuses[row]
		switch {
		case status == model.Running: // it may have ended with no controller to record that
		case first || status == was || !known && status == model.Pending:
			w.statuses[row] = status
			return
		}
		changed = append(changed, row)
	})
	if err != nil {
		return err
	}
	slices.Sort(changed)
	for _, row := range changed {
		if err := w.reportRow(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

func (w *watcher) reportRow(ctx context.Context, row int64) error {
	run, found, err := w.records.ByRow(ctx, row)
	if !found {
		return err
	}
	run = w.queue.observe(ctx, run)
	aboutToBeIntegrated := awaitsCommit(run) && w.queue.Controlled()
	if run.Status != w.statuses[row] && !aboutToBeIntegrated {
		w.statuses[row] = run.Status
		w.observe(app.Event{Target: new(w.queue.view(run))})
	}
	return nil
}

func (w *watcher) reportPauses(now model.Summary) {
	for _, note := range w.holds.Notes(now.Holds) {
		w.observe(app.Event{Note: note})
	}
	if pause := now.Pause(); pause != "" && pause != w.last.Pause() {
		w.observe(app.Event{Note: "paused: " + pause})
	}
}
