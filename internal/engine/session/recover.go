package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/model"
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
	trees, err := r.unfinished(ctx)
	for _, t := range trees {
		if t.passing() {
			err = errors.Join(err, r.revive(ctx, t))
		}
	}
	return err
}

// RecoverUnder is Recover for a command with terms of its own. Each tree that it
// takes up gets those caps that are given, and waits out a limit as the terms say.
// It returns the root of every unfinished tree, for AwaitAll.
func (r *Registry) RecoverUnder(ctx context.Context, terms model.Terms) (roots []string, _ error) {
	if err := r.checkCaller(); err != nil {
		return nil, err
	}
	trees, err := r.unfinished(ctx)
	for _, t := range trees {
		if t.passing() && !t.driven() {
			refusal := r.amend(ctx, t, terms, true)
			if refusal != nil {
				err = errors.Join(err, fmt.Errorf("session %s: %w", t.id, refusal))
				continue
			}
			err = errors.Join(err, r.revive(ctx, t))
		}
		roots = append(roots, t.id)
	}
	return roots, err
}

// passing says that the tree needs no word from the operator to go on.
func (t tree) passing() bool {
	return t.calls > t.served || t.stuck == model.UsageLimit || t.stuck == model.DiskFault
}

// Resume is the operator's own word to go on. Unlike Recover it waits, and also takes
// up the trees that stopped at a cap or a rejected login, under the given bounds.
// Attention still waits to be acknowledged.
func (r *Registry) Resume(ctx context.Context, b Bounds) ([]Session, error) {
	if err := r.checkCaller(); err != nil {
		return nil, err
	}
	trees, err := r.unfinished(ctx)
	if err != nil {
		return nil, err
	}
	var roots []string
	for _, t := range trees {
		if err := r.rebound(ctx, t, b); err != nil {
			return nil, err
		}
		if err := r.revive(ctx, t); err != nil {
			return nil, err
		}
		roots = append(roots, t.id)
	}
	return r.AwaitAll(ctx, roots)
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

// AwaitAll returns the given root sessions once none has a driver or needs one.
// If ctx ends first the work goes on, and they are returned as they stand.
func (r *Registry) AwaitAll(ctx context.Context, ids []string) ([]Session, error) {
	roots, failures := make([]Session, len(ids)), make([]error, len(ids))
	var waiting sync.WaitGroup
	for i, id := range ids {
		waiting.Go(func() {
			if failures[i] = r.await(ctx, id, never); failures[i] == nil || ctx.Err() != nil {
				roots[i], failures[i] = r.Find(ctx, id)
			}
			if errors.Is(failures[i], ErrNotFound) { // it was removed meanwhile
				failures[i] = nil
			}
		})
	}
	waiting.Wait()
	return slices.DeleteFunc(roots, func(s Session) bool { return s.ID == "" }), errors.Join(failures...)
}

// checkCaller refuses a worker of this workspace. A session that it began would
// escape its depth, delegates and caps; a driver that it started would be ended
// with its turn; and it could wait for itself.
func (r *Registry) checkCaller() error {
	if strings.HasPrefix(os.Getenv(mailbox.Variable), string(r.dir)+string(filepath.Separator)) {
		return errors.New("a worker cannot begin or recover sessions; it hands work on with `drover delegate`")
	}
	return nil
}
