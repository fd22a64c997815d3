package run

import (
	"context"
	"errors"
	"fmt"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/workspace/source"
)

// acquisition records the frozen source. Syncing a large tree would be slow, so
// it is trusted for the boot that wrote it and checked by Digest after another.
type acquisition struct {
	Source source.Source `json:"source"`
	Boot   string        `json:"boot"`
	Digest string        `json:"digest"`
}

// acquire returns the run's source, which stays at one revision for good.
func (r records) acquire(ctx context.Context, order model.Order) (source.Source, error) {
	t := order.Target
	old, found, err := durable.ReadJSON[acquisition](r.acquisition())
	if err != nil {
		return source.Source{}, fmt.Errorf("read the record of the source: %w", err)
	}
	if found && r.intact(old) {
		return old.Source, nil
	}
	if found && t.Kind == target.Repository {
		t.Revision = old.Source.Revision
	}
	if found {
		// A kill from here on may leave half a source, so the next entry must check its digest.
		old.Boot = ""
		if err := durable.WriteJSON(r.acquisition(), old); err != nil {
			return source.Source{}, err
		}
	}
	if err := durable.RemoveAll(r.Source()); err != nil {
		return source.Source{}, err
	}
	if err := durable.RemoveAll(r.History()); err != nil {
		return source.Source{}, err
	}
	freeze := source.Acquire
	if order.Plan.Method.History {
		freeze = source.AcquireWithHistory
	}
	fresh := acquisition{Boot: host.Boot()}
	fresh.Source, err = freeze(ctx, t, r.Source(), order.Plan.Method.Paths...)
	if err != nil {
		return source.Source{}, job.SourceHalt(ctx, err)
	}
	if found && (fresh.Source.Revision != old.Source.Revision || fresh.Source.History != old.Source.History) {
		removeErr := durable.RemoveAll(r.Source())
		return source.Source{}, errors.Join(removeErr, model.Haltf(model.SourceUnavailable,
			"the frozen copy of the source was lost, and the original has changed since; start a new run with %s",
			order.ForceAdvice()))
	}
	if err := addTexts(ctx, r.Source(), &fresh.Source); err != nil {
		return source.Source{}, job.SourceHalt(ctx, err)
	}
	fresh.Digest, err = source.Digest(r.Source())
	if err != nil {
		return source.Source{}, err
	}
	return fresh.Source, durable.WriteJSON(r.acquisition(), fresh)
}

// intact reports whether the frozen source is still as it was acquired.
func (r records) intact(acquired acquisition) bool {
	if !durable.Exists(r.Source()) || acquired.Source.History != "" && !durable.Exists(r.History()) {
		return false
	}
	if acquired.Boot == host.Boot() {
		return true
	}
	digest, err := source.Digest(r.Source())
	return err == nil && digest == acquired.Digest
}
