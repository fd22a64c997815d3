package local

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// assignment is a claim of run. Its source is asked for its head only while wanted lasts.
func (c *Controller) assignment(wanted context.Context, run model.Run, reach job.Reach) job.Assignment {
	order := run.Order()
	order.Target.Credential, order.Target.CredentialRepo = c.Credentials[run.Target.Identity], c.queue.Workspace.GitDir
	return job.Assignment{
		Order: order, Reach: reach,
		Entry: model.Entry{
			Number: run.Entry, Grant: run.Grants, Allocated: run.Allocated,
			Workers: cmp.Or(c.Settings.Workers, run.Plan.Workers), Timeout: cmp.Or(c.Settings.Timeout, run.Plan.Timeout),
		},
		Screen: func(ctx context.Context) (*model.Receipt, error) { return c.screen(ctx, wanted, run, order) },
	}
}

// screen returns the receipt for a run that an earlier outcome makes needless, or nil.
func (c *Controller) screen(ctx, wanted context.Context, run model.Run, order model.Order) (*model.Receipt, error) {
	history, err := c.records.History(ctx, run.Target.Identity, run.Plan.Method.Name)
	if err != nil {
		return nil, err
	}
	shelf, done, err := c.shelves.open(ctx, run)
	if err != nil {
		return nil, err
	}
	defer done()
	confirm := func(basis model.Basis) (bool, error) { return c.queue.canReuse(ctx, order, basis) }
	basis, err := c.queue.job(run.ID).Screen(wanted, order, shelf, reusable(history), confirm)
	if basis == nil {
		return nil, err
	}
	receipt := basis.Receipt()
	if basis.Status == model.Integrated {
		receipt.Commit = cmp.Or(receipt.Commit, shelf.Commit())
	}
	if c.IntegratedFirst[basis.Run] && basis.Status == model.Integrated {
		// This very command committed the result, so "current" would undersell it.
		receipt.Status = model.Integrated
	}
	return receipt, nil
}

// shelfLife bounds how stale a view of the branch may be when a run is screened.
const shelfLife = 10 * time.Second

// shelves shares one view of the committed results among the runs being
// screened, since reading a large results folder for each would not scale.
type shelves struct {
	queue *Queue

	mu      sync.Mutex
	shelf   *result.Reader
	key     [2]string
	opened  time.Time
	readers *sync.WaitGroup
}

// open returns a view that is no older than the run's place in the queue.
func (s *shelves) open(ctx context.Context, run model.Run) (_ *result.Reader, done func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := [2]string{run.Plan.Branch, run.Plan.Method.Results}
	if s.shelf == nil || s.key != key || s.opened.Before(run.Queued) || time.Since(s.opened) > shelfLife {
		s.retire()
		s.key, s.opened, s.readers = key, time.Now(), &sync.WaitGroup{}
		if s.shelf, err = s.queue.openShelf(ctx, *run.Plan); err != nil {
			return nil, nil, err
		}
	}
	s.readers.Add(1)
	return s.shelf, s.readers.Done, nil
}

func (s *shelves) retire() {
	if shelf, readers := s.shelf, s.readers; shelf != nil {
		s.shelf = nil
		go func() {
			readers.Wait()
			_ = shelf.Close()
		}()
	}
}

func (s *shelves) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retire()
}
