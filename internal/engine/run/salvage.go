package run

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// salvage replays a run as far as its records go, which stores each answer on the way. It is for
// workers that ended after their child had died. It launches nothing, and leaves no result or receipt.
func salvage(ctx context.Context, records records, entry model.Entry) error {
	traces, err := turn.Traces(records.steps())
	if err != nil || !slices.ContainsFunc(traces, unread) {
		return err
	}
	acquired, found, err := durable.ReadJSON[acquisition](records.acquisition())
	if err != nil {
		return fmt.Errorf("read the record of the source: %w", err)
	}
	// What a worker looked at is fingerprinted in the source that it had.
	if !found || !records.intact(acquired) {
		return nil
	}
	r := &run{records: records, entry: entry, source: acquired.Source}
	r.order, err = r.verifiedOrder()
	if err != nil {
		return err
	}
	bound, err := r.allocate(r.order, entry)
	if err != nil {
		return err
	}
	if err := r.loadWorkflow(bound.Started); err != nil {
		return err
	}
	if err := r.loadPrevious(ctx); err != nil {
		return err
	}
	progress := newReporter(r.records)
	defer progress.stop()
	if err := r.makeRunner(progress); err != nil {
		return err
	}
	r.runner.ReplayOnly = true
	steps, err := r.newSteps("", r.runner)
	if err != nil {
		return err
	}
	_, err = r.program.Analyse(ctx, steps, r.target)
	slog.Debug("salvaged a run's answers", "run", r.order.Run, "ended", err)
	return nil
}

// unread reports whether a worker has ended, and no child has judged what it left.
func unread(trace turn.Trace) bool {
	return trace.State == launch.Settled && trace.Reservation.Harness != "" && trace.Verdict.Class == ""
}
