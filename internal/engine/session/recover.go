package session

import (
	"context"
	"errors"
	"fmt"

	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/engine/session/store"
	"github.com/drover-cli/drover/internal/model"
)

func (r *Registry) unfinishedTrees(ctx context.Context) ([]store.Tree, error) {
	if opened, err := r.openExisting(ctx); !opened {
		return nil, err
	}
	return r.store.UnfinishedTrees(ctx)
}

// recoverable reports whether an unfinished tree can go on without the operator's word.
func recoverable(t store.Tree) bool {
	return t.HasWork() || t.Stuck == model.UsageLimit || t.Stuck == model.DiskFault
}

// Recover starts a driver for each standalone tree that was interrupted,
// acknowledged or held up by something that passes, and does not wait. The driver
// records finished children, delivers their results and starts what never
// started. Trees that have a driver are left alone, and no cap is renewed.
func (r *Registry) Recover(ctx context.Context) error {
	trees, err := r.unfinishedTrees(ctx)
	if err != nil {
		return err
	}
	var failures []error
	for _, t := range trees {
		if !recoverable(t) {
			continue
		}
		if err := r.restart(ctx, t); err != nil {
			failures = append(failures, err)
		}
	}
	return errors.Join(failures...)
}

// RecoverUnder is Recover for a command with terms of its own. Each tree that it
// takes up gets those caps that are given, and waits out a limit as the terms say.
// It returns the root of every unfinished tree, for AwaitAll.
func (r *Registry) RecoverUnder(ctx context.Context, terms model.Terms) ([]string, error) {
	if err := r.checkCaller(); err != nil {
		return nil, err
	}
	trees, err := r.unfinishedTrees(ctx)
	if err != nil {
		return nil, err
	}
	var roots []string
	var failures []error
	for _, t := range trees {
		if recoverable(t) && !hasDriver(t.Scope) {
			if err := r.setTerms(ctx, t, terms, ledger.UnderWay); err != nil {
				failures = append(failures, fmt.Errorf("session %s: %w", t.ID, err))
				continue
			}
			if err := r.restart(ctx, t); err != nil {
				failures = append(failures, err)
			}
		}
		roots = append(roots, t.ID)
	}
	return roots, errors.Join(failures...)
}

// Resume is the operator's own word to go on. Unlike Recover it waits, and also takes
// up the trees that stopped at a cap or a rejected login, under the given bounds.
// Attention still waits to be acknowledged.
func (r *Registry) Resume(ctx context.Context, b Bounds) ([]Session, error) {
	if err := r.checkCaller(); err != nil {
		return nil, err
	}
	trees, err := r.unfinishedTrees(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.holds().AllowProbes(ctx); err != nil {
		return nil, err
	}
	var roots []string
	for _, t := range trees {
		if err := r.setBounds(ctx, t, b, ledger.UnderWay); err != nil {
			return nil, err
		}
		if err := r.restart(ctx, t); err != nil {
			return nil, err
		}
		roots = append(roots, t.ID)
	}
	return r.AwaitAll(ctx, roots)
}

// restart gives a driver to a tree that has none.
func (r *Registry) restart(ctx context.Context, t store.Tree) error {
	if hasDriver(t.Scope) {
		return nil
	}
	return r.callDriver(ctx, t)
}
