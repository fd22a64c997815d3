package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// removalsAtOnce overlaps the waits for the disk, which are most of a removal.
const removalsAtOnce = 8

// runsPerWrite keeps a transaction of cancel or clean within the state folder's reserve.
const runsPerWrite = 500

// Clean removes the evidence of finished runs or, for targets that are named,
// of all their runs. Committed results are never touched.
func (q *Queue) Clean(ctx context.Context, names app.Names, what model.Removal) (done app.Cleaning, err error) {
	records, err := q.existing(ctx)
	if err != nil {
		return done, err
	}
	// A result that has left its branch is unintegrated, whatever the records say.
	if records != nil {
		if err := q.republishLeft(ctx, records); err != nil {
			return done, err
		}
	}
	var runs []model.Run
	if len(names.Targets) > 0 {
		runs, err = q.namedForCleaning(ctx, records, names)
	} else if records != nil {
		runs, err = gather(records.WithEvidence(ctx))
	}
	if err != nil {
		return done, err
	}
	runs = slices.DeleteFunc(runs, func(run model.Run) bool {
		j := q.job(run.ID)
		if !durable.Exists(string(j)) && run.Status != model.Published || what == model.RemoveSources && !j.HasSource() ||
			names.Method != "" && run.Plan.Method.Name != names.Method {
			return true
		}
		keep := len(names.Targets) == 0 && !run.Status.Finished() && (!run.Cleaned || run.Status == model.Published)
		if keep {
			done.Kept++
		}
		return keep
	})
	for some := range slices.Chunk(runs, runsPerWrite) {
		removed, err := q.remove(ctx, records, some, what)
		done.Removed += removed
		if err != nil {
			return done, err
		}
	}
	return done, nil
}

func (q *Queue) namedForCleaning(ctx context.Context, records *store.Store, names app.Names) (runs []model.Run, err error) {
	named, err := q.FindAll(ctx, names)
	if err == nil && !q.Controlled() {
		err = q.collectEnded(ctx, records)
	}
	if err == nil {
		named, err = q.FindAll(ctx, names)
	}
	if err != nil {
		return nil, err
	}
	for _, run := range named {
		if err := q.checkAtRest(ctx, run); err != nil {
			return nil, fmt.Errorf("%s: %w", run.Target.Identity, err)
		}
		runs = append(runs, run)
		if run.Latest {
			history, err := records.History(ctx, run.Target.Identity, run.Plan.Method.Name)
			if err != nil {
				return nil, err
			}
			runs = append(runs, history...)
		}
	}
	// A superseded run may have been named beside its target.
	slices.SortFunc(runs, func(a, b model.Run) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(runs, func(a, b model.Run) bool { return a.ID == b.ID }), nil
}

func (q *Queue) checkAtRest(ctx context.Context, run model.Run) error {
	if run.Status == model.Running {
		return fmt.Errorf("it is %s; stop it first with `drover cancel`", run.Status)
	}
	if run.Status != model.Attention {
		return nil
	}
	// Evidence that cannot be read is all the more reason to let it be removed.
	inspection, _ := q.evidence(ctx, run)
	for _, l := range inspection.Launches {
		if len(l.Alive) > 0 {
			return fmt.Errorf("processes of its unsettled launch are still alive; end them with: %s", launch.KillCommand(l.Alive))
		}
	}
	return nil
}

// remove writes down what it is about to remove first, so that no run is ever
// taken up again with half its records.
func (q *Queue) remove(ctx context.Context, records *store.Store, runs []model.Run, what model.Removal) (removed int, err error) {
	if what == model.RemoveAll && len(runs) > 0 {
		if runs, err = records.Discard(ctx, runs, "its evidence was removed by clean"); err != nil {
			return 0, err
		}
	}
	sessions := session.In(q.State)
	defer sessions.Close()
	var done atomic.Int64
	var removing errgroup.Group
	removing.SetLimit(removalsAtOnce)
	for _, run := range runs {
		if what == model.RemoveAll {
			if err = sessions.Forget(ctx, run.ID); err != nil {
				break
			}
		}
		removing.Go(func() error {
			err := q.job(run.ID).Remove(what)
			if err == nil {
				done.Add(1)
			}
			return err
		})
	}
	err = errors.Join(err, removing.Wait())
	return int(done.Load()), err
}

// cleanAsPlanned carries out --clean for the runs that have finished.
func (q *Queue) cleanAsPlanned(ctx context.Context, records *store.Store) error {
	for {
		due, err := records.DueForCleaning(ctx, roundSize)
		if err != nil || len(due) == 0 {
			return err
		}
		for _, what := range []model.Removal{model.RemoveAll, model.RemoveSources} {
			runs := slices.DeleteFunc(slices.Clone(due), func(run model.Run) bool { return run.Plan.Clean != what })
			if _, err := q.remove(ctx, records, runs, what); err != nil {
				return err
			}
		}
		if err := records.CleanedAsPlanned(ctx, ids(due)); err != nil {
			return err
		}
	}
}
