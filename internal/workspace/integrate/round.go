package integrate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/git"
)

// round is one call of Integrate, under the repository's lock.
type round struct {
	*Integrator
	repo   git.Repo
	record func([]Outcome) error
	who    git.Authorship
	// open is the journal whose effects are neither complete nor taken back.
	open *journal
	// blocked says why open cannot be repaired now. No other batch may take its place.
	blocked error
}

// deliver records an outcome for each item of a batch.
func (r *round) deliver(ctx context.Context, items []item) error {
	if r.blocked != nil {
		return r.record(refuse(items, r.blocked))
	}
	outcomes, failure := r.try(ctx, items)
	for try := 1; try < tries && errors.Is(failure, git.ErrMoved) && ctx.Err() == nil; try++ {
		slog.Debug("the repository changed during integration", "branch", items[0].Branch, "try", try)
		outcomes, failure = r.try(ctx, items)
	}
	slog.Debug("tried a batch of results", "branch", items[0].Branch, "results", len(items), "error", failure)
	if fault := localFault(ctx, failure); fault != nil {
		return fault
	}
	if failure != nil {
		outcomes = refuse(items, failure)
	} else if err := r.findCommits(ctx, items, outcomes); err != nil {
		return err
	}
	if err := r.record(outcomes); err != nil {
		return err
	}
	if r.open != nil {
		r.blocked = failure
		return nil
	}
	// The removal is not synced: a journal that comes back only has its outcomes recorded again.
	crash.Point("before drop integration journal")
	if err := os.RemoveAll(r.journalFile); err != nil {
		return fmt.Errorf("remove the integration journal: %w", err)
	}
	return nil
}

// try makes one attempt with the user's git shut out, and leaves every checkout
// in agreement with its HEAD before it lets that in again.
func (r *round) try(ctx context.Context, items []item) ([]Outcome, error) {
	branch := items[0].Branch
	locks, err := r.lock(ctx, branch)
	if err != nil {
		return nil, err
	}
	defer locks.Release()
	outcomes, err := r.attempt(ctx, locks, items)
	if r.open == nil {
		return outcomes, err
	}
	// Leaving a checkout half changed is worse than a late exit.
	if failure := r.repair(context.WithoutCancel(ctx), locks); failure != nil && localFault(ctx, err) == nil {
		return nil, failure
	}
	return outcomes, err
}

// lock locks the checkout that has the branch or, if none has, all that could
// switch to it; and the one that an interrupted round changed.
func (r *round) lock(ctx context.Context, branch string) (*git.IndexLocks, error) {
	if r.open != nil {
		if err := r.unlockBranch(); err != nil {
			return nil, err
		}
	}
	if err := git.AwaitBranch(ctx, r.ws.CommonDir, branch); err != nil {
		return nil, err
	}
	checkouts, err := r.checkouts(ctx)
	if err != nil {
		return nil, err
	}
	anywhere := slices.ContainsFunc(checkouts, func(c git.Checkout) bool { return c.Branch == branch })
	locks := git.NewIndexLocks(slices.DeleteFunc(checkouts, func(c git.Checkout) bool {
		changed := r.open != nil && c.GitDir == r.open.Checkout
		return !c.Present() || anywhere && c.Branch != branch && !changed
	}))
	// Refuse before locking, so that the lock cannot make the user's rebase fail.
	if checkouts, err = r.checkouts(ctx); err != nil {
		return nil, err
	}
	if _, err := checkoutOf(checkouts, branch); err != nil {
		return nil, err
	}
	return locks, locks.Lock(ctx, r.repo.Hold)
}

// tidy removes what a killed round left in the checkouts' Git folders.
func (r *round) tidy(ctx context.Context) error {
	checkouts, err := r.checkouts(ctx)
	for _, c := range checkouts {
		err = errors.Join(err, c.Tidy())
	}
	return err
}

func (r *round) checkouts(ctx context.Context) ([]git.Checkout, error) {
	return r.repo.Checkouts(ctx, git.Layout(r.ws))
}

// checkoutOf returns the one of checkouts that has branch checked out, or nil.
func checkoutOf(checkouts []git.Checkout, branch string) (*git.Checkout, error) {
	var found *git.Checkout
	for _, c := range checkouts {
		switch operation := c.Unfinished(branch); {
		case operation != "":
			return nil, unfinished(operation, c)
		case c.Branch != branch:
		case !c.Present():
			return nil, fmt.Errorf("%s is checked out in %s, which is missing: "+
				"run `git worktree repair` where it is now, or `git worktree prune`", branch, c.Dir)
		case found != nil:
			return nil, fmt.Errorf("%s is checked out in both %s and %s: switch one of them to another branch",
				branch, found.Dir, c.Dir)
		default:
			found = &c
		}
	}
	return found, nil
}

func unfinished(operation string, c git.Checkout) error {
	return fmt.Errorf("a git %s is unfinished in %s: finish or abort it", operation, c.Dir)
}
