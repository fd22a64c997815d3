package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/engine/session/store"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// Cancel ends the workers of a session and its descendants, through their
// keepers, and returns when they are gone. A cancelled child's parent gets that
// as the child's error. Cancelling the root of an analysis's ask cancels its
// run. Cancel reports whether there was anything to cancel.
func (r *Registry) Cancel(ctx context.Context, id string) (bool, error) {
	s, err := r.find(ctx, id)
	if err != nil {
		return false, err
	}
	marker := s.CancelMarker()
	alreadyCancelled := s.Halt.Code == model.Cancelled && durable.Exists(marker)
	if !s.Busy || alreadyCancelled {
		return false, nil
	}
	if s.Run != "" && s.Parent == "" {
		marker = s.Scope.CancelMarker()
	}
	if err := s.Scope.Raise(marker); err != nil {
		return false, fmt.Errorf("cancel session %s: %w", s.ID, err)
	}
	traces, err := r.store.Traces(ctx, s.ID)
	if err != nil {
		return false, err
	}
	for _, trace := range traces {
		if !trace.Alive() {
			continue
		}
		if err := trace.Launch.Await(ctx); err != nil {
			return false, err
		}
	}
	if s.Run != "" || s.Parent != "" {
		// Starting a driver here would set the rest of the tree to work.
		return true, r.notifyDriver(ctx, s)
	}
	return true, r.finishCancel(ctx, s.ID)
}

// finishCancel has a driver record the end of a cancelled tree. It can launch nothing.
func (r *Registry) finishCancel(ctx context.Context, tree string) error {
	t, err := r.store.Tree(ctx, tree)
	if err != nil {
		return err
	}
	if err := r.callDriver(ctx, t); err != nil {
		return err
	}
	return r.awaitTree(ctx, tree, never)
}

// notifyDriver tells the tree's driver of a decision, or leaves it for the next recovery.
func (r *Registry) notifyDriver(ctx context.Context, s store.Session) error {
	defer s.Scope.Wake()
	return r.store.CallDriver(ctx, s.Tree)
}

// Acknowledge allows one more launch for each unsettled launch and failed delivery
// of a session and its descendants; see turn.Acknowledge for useAnswer. It reports
// whether there was any. The session of an analysis is acknowledged with its target.
func (r *Registry) Acknowledge(ctx context.Context, id string, useAnswer bool) (bool, error) {
	s, err := r.find(ctx, id)
	if err != nil {
		return false, err
	}
	if s.Run != "" {
		return false, fmt.Errorf("session %s belongs to run %s; acknowledge that run's target", s.ID, s.Run)
	}
	family, err := r.store.Family(ctx, s.ID)
	if err != nil {
		return false, err
	}
	views, err := r.describeAll(ctx, family)
	if err != nil {
		return false, err
	}
	if !slices.ContainsFunc(views, func(view Session) bool { return view.Status == model.Attention }) {
		return false, nil
	}
	traces, err := r.store.Traces(ctx, s.ID)
	if err != nil {
		return false, err
	}
	if err := turn.Acknowledge(traces, useAnswer); err != nil {
		return false, err
	}
	if err := r.reopenDeliveries(ctx, family); err != nil {
		return false, err
	}
	return true, r.notifyDriver(ctx, s)
}

// reopenDeliveries lets the failed deliveries of the given sessions go on.
func (r *Registry) reopenDeliveries(ctx context.Context, sessions []store.Session) error {
	busy := slices.DeleteFunc(slices.Clone(sessions), func(s store.Session) bool { return !s.Busy })
	if len(busy) == 0 {
		return nil
	}
	// A delivery also fails when its session's folder is gone.
	for _, s := range busy {
		if err := durable.MkdirAll(string(s.Folder)); err != nil {
			return fmt.Errorf("restore the folder of session %s: %w", s.ID, err)
		}
	}
	return r.store.ReopenDeliveries(ctx, busy)
}
