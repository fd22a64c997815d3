package session

import (
	"context"
	"errors"
	"sync"

	"github.com/drover-cli/drover/internal/outcome"
)

func (r *Registry) unfinished(ctx context.Context) ([]tree, error) {
	if exists, err := r.exists(ctx); !exists {
		return nil, err
	}
	return r.trees(ctx, `INDEXED BY trees_unfinished WHERE calls > served OR stuck <> '' ORDER BY rowid`)
}

// Recover starts a driver for each tree outside an analysis that was interrupted,
// acknowledged or held up by something that passes, and does not wait. The driver
// captures finished children, delivers their results and starts what never
// started. Trees that have a driver are left alone, and no cap is renewed.
func (r *Registry) Recover(ctx context.Context) error {
	_, err := r.recoverPassing(ctx)
	return err
}

// RecoverAndWait is Recover, and then waits for those trees and for any that
// have a driver. It returns their root sessions as they then stand.
func (r *Registry) RecoverAndWait(ctx context.Context) ([]Session, error) {
	trees, err := r.recoverPassing(ctx)
	if err != nil {
		return nil, err
	}
	return r.awaitAll(ctx, trees)
}

func (r *Registry) recoverPassing(ctx context.Context) (working []tree, _ error) {
	trees, err := r.unfinished(ctx)
	for _, t := range trees {
		if t.calls > t.served || t.stuck == outcome.UsageLimit || t.stuck == outcome.DiskFault {
			working, err = append(working, t), errors.Join(err, r.revive(ctx, t))
		}
	}
	return working, err
}

// Resume is the operator's own word to go on. Unlike RecoverAndWait it also takes
// up the trees that stopped at a cap or a rejected login, under the given bounds.
// Attention still waits to be acknowledged.
func (r *Registry) Resume(ctx context.Context, b Bounds) ([]Session, error) {
	trees, err := r.unfinished(ctx)
	if err != nil {
		return nil, err
	}
	for _, t := range trees {
		if err := r.rebound(ctx, t, b); err != nil {
			return nil, err
		}
		if err := r.revive(ctx, t); err != nil {
			return nil, err
		}
	}
	return r.awaitAll(ctx, trees)
}

// revive leaves a tree with a driver alone.
func (r *Registry) revive(ctx context.Context, t tree) error {
	if t.driven() {
		return nil
	}
	if err := r.exec(ctx, "call driver", countCall, t.id); err != nil {
		return err
	}
	return r.summon(ctx, t)
}

func (r *Registry) awaitAll(ctx context.Context, trees []tree) ([]Session, error) {
	roots, failures := make([]Session, len(trees)), make([]error, len(trees))
	var waiting sync.WaitGroup
	for i, t := range trees {
		waiting.Go(func() {
			if failures[i] = r.await(ctx, t.id, never); failures[i] == nil || ctx.Err() != nil {
				roots[i], failures[i] = r.Find(ctx, t.id)
			}
		})
	}
	waiting.Wait()
	return roots, errors.Join(failures...)
}
