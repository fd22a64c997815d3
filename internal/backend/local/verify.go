package local

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/integrate"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// Verify checks the records against each other, the evidence and Git. It returns
// how many runs it looked at and every invariant that it found broken, and it
// changes nothing.
func (q *Queue) Verify(ctx context.Context) (checked int, problems []string, err error) {
	records, err := q.existing(ctx)
	if records == nil {
		return 0, nil, err
	}
	if problems, err = records.Verify(ctx); err != nil {
		return 0, nil, err
	}
	runs, err := store.Collect(records.WithEvidence(ctx))
	if err != nil {
		return 0, nil, err
	}
	// Git is read after the records, so a commit that they name is there.
	repeats := map[string]map[string]int{}
	for _, run := range runs {
		branch := run.Plan.Branch
		if run.Integration != model.Committed || branch == "" || repeats[branch] != nil {
			continue
		}
		if repeats[branch], err = integrate.Repeats(ctx, q.Workspace, branch); err != nil {
			return 0, nil, err
		}
	}
	var mu sync.Mutex
	var checking errgroup.Group
	checking.SetLimit(runtime.NumCPU())
	for _, run := range runs {
		checking.Go(func() error {
			found := q.verifyRun(ctx, run)
			if n := repeats[run.Plan.Branch][run.ID]; n > 0 {
				found = append(found, fmt.Sprintf("its result was committed %d times", n+1))
			}
			mu.Lock()
			defer mu.Unlock()
			for _, problem := range found {
				problems = append(problems, fmt.Sprintf("%s (run %s): %s", run.Target.Identity, run.ID, problem))
			}
			return nil
		})
	}
	_ = checking.Wait()
	slices.Sort(problems)
	return len(runs), problems, nil
}

func (q *Queue) verifyRun(ctx context.Context, run model.Run) (problems []string) {
	j := q.job(run.ID)
	if run.Cleaned || run.Plan.Clean != "" && run.Status.Finished() && !durable.Exists(j.Evidence()) {
		return nil
	}
	if run.Allocated && (!j.Allocated() || !durable.Exists(j.Evidence())) {
		return []string{"its records are missing from " + string(j)}
	}
	if run.Integration != model.Unpublished {
		if _, _, err := result.Read(j.Publication()); err != nil {
			problems = append(problems, err.Error())
		}
	}
	inspection, err := q.evidence(ctx, run)
	if err != nil {
		return append(problems, "its evidence cannot be read: "+err.Error())
	}
	if inspection.Doubt != nil && (run.Status.Finished() || run.Status == model.Published) {
		problems = append(problems, fmt.Sprintf("it is %s, although %s", run.Status, inspection.Doubt.Reason))
	}
	return append(problems, inspection.Problems...)
}
