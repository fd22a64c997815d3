package turn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/engine/looks"
)

// Looks returns what the worker looked at in a turn that has been taken, and in the earlier turns of
// its folder. Whatever is in doubt, a failure to read included, makes the record incomplete.
func (r *Runner) Looks(ctx context.Context, t Turn) looks.Record {
	record, err := r.recordLooks(ctx, t)
	if err != nil {
		slog.Debug("the record of looks is incomplete", "folder", t.Folder, "why", err)
	}
	return record
}

func (r *Runner) recordLooks(ctx context.Context, t Turn) (looks.Record, error) {
	adapter, err := registry.For(t.Profile.Harness)
	if err != nil {
		return looks.Record{}, err
	}
	witness, ok := adapter.(harness.Witness)
	if !ok || t.Label.Agent != "" {
		return looks.Record{}, errors.New("neither a command nor an agent that may delegate tells all that it sees")
	}
	traces, err := t.Folder.Traces()
	if err != nil {
		return looks.Record{}, err
	}
	// The briefing says which outputs' names the source has too.
	var all []looks.Look
	for _, name := range t.writableNames() {
		all = append(all, looks.Look{Kind: looks.Exists, Root: looks.Source, Path: name})
	}
	launched := false
	for _, trace := range traces {
		if trace.Reservation.Turn > t.Label.Turn {
			continue
		}
		more, err := r.looksOf(witness, t, trace)
		if err != nil {
			return looks.Record{}, fmt.Errorf("launch %s: %w", trace.Launch.ID(), err)
		}
		all = append(all, more...)
		launched = launched || trace.Reservation.Turn == t.Label.Turn
	}
	if !launched {
		return looks.Record{}, errors.New("the turn has no launch on record")
	}
	return looks.Take(ctx, looks.Roots{Source: r.Places.Source, Worktree: r.Places.Worktree}, all)
}

func (r *Runner) looksOf(witness harness.Witness, t Turn, trace Trace) ([]looks.Look, error) {
	masked, err := trace.Launch.Maskings()
	if err != nil {
		return nil, err
	}
	if len(masked) > 0 {
		return nil, errors.New("masking may have altered a tool's arguments in the log")
	}
	return witness.Looks(t.Profile, t.Folder.places(r.Places, trace.Launch), trace.Launch.Stdout())
}
