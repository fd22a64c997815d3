package store

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/model/usage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// addRun records a new run for a target, superseding any old one.
func addRun(t *testing.T, s *Store, identity string) (run model.Run) {
	t.Helper()
	must(t, s.Intake(t.Context(), func(tx *Tx) error {
		id, err := tx.AddPlan(model.Plan{})
		must(t, err)
		old, found, err := tx.Latest(identity, "")
		must(t, err)
		if found {
			must(t, tx.Retire(old))
		}
		must(t, tx.Add(Addition{PlanID: id, Plan: &model.Plan{}, Target: target.Target{Identity: identity}}))
		run, _, err = tx.Latest(identity, "")
		return err
	}))
	return run
}

func TestOneClaimWinsAndOnlyItsReceiptCounts(t *testing.T) {
	path := filepath.Join(t.TempDir(), "queue.db")
	s := open(t, path)
	run := addRun(t, s, "a")
	var racing sync.WaitGroup
	var winners atomic.Int32
	for range 8 {
		rival := open(t, path)
		racing.Go(func() {
			if _, claimed, err := rival.Claim(t.Context(), run.ID, 1); err != nil {
				t.Error(err)
			} else if claimed {
				winners.Add(1)
			}
		})
	}
	racing.Wait()
	if winners.Load() != 1 {
		t.Fatalf("%d claims won", winners.Load())
	}
	for _, step := range []struct {
		receipt model.Receipt
		want    model.Status
	}{
		{model.Receipt{Entry: 0, Status: model.Failed}, model.Running},
		{model.Receipt{Entry: 1, Status: model.Published}, model.Published},
		{model.Receipt{Entry: 1, Status: model.Stopped}, model.Published},
	} {
		if run, err := s.Settle(t.Context(), run.ID, step.receipt); err != nil || run.Status != step.want {
			t.Fatalf("after %+v the run is %s, %v", step.receipt, run.Status, err)
		}
	}
}

// Whatever is tried in whatever order, no constraint breaks and the totals match the runs.
func TestTotalsFollowEveryTransition(t *testing.T) {
	s, ctx, random := open(t, filepath.Join(t.TempDir(), "queue.db")), t.Context(), rand.New(rand.NewPCG(1, 2))
	endings := []model.Status{model.Pending, model.Published, model.Local, model.Stopped, model.Failed, model.Attention}
	seen := map[model.Status]bool{}
	for range 1500 {
		identity := fmt.Sprint(random.IntN(4))
		run, found, err := s.Latest(ctx, identity, "")
		must(t, err)
		switch ids := []string{run.ID}; {
		case !found || run.Status.Finished() || run.Cleaned:
			addRun(t, s, identity)
		default:
			switch random.IntN(9) {
			case 0, 1:
				_, _, err = s.Claim(ctx, run.ID, 1)
			case 2, 3:
				used := usage.Usage{KnownUSD: random.Float64(), InputTokens: random.Int64N(99)}
				used.CostUnknown = random.IntN(9) == 0
				receipt := model.Receipt{Entry: run.Entry, Status: endings[random.IntN(len(endings))], Usage: used}
				_, err = s.Settle(ctx, run.ID, receipt)
			case 4:
				err = s.Retry(ctx, ids)
			case 5:
				err = s.Acknowledge(ctx, run.ID)
			case 6:
				verdict := model.Verdict{Run: run.ID, Refusal: []string{"", "no"}[random.IntN(2)]}
				_, err = s.RecordIntegration(ctx, []model.Verdict{verdict})
			case 7:
				err = s.Cancel(ctx, ids)
			case 8:
				if run.Status != model.Running && random.IntN(4) == 0 {
					_, err = s.Discard(ctx, []model.Run{run}, "cleaned")
				}
			}
			must(t, err)
		}
		counts, sum := map[model.Status]int{}, usage.Usage{}
		for run, err := range s.List(ctx, AnyInvocation) {
			must(t, err)
			counts[run.Status]++
			sum, seen[run.Status] = sum.Add(run.Usage), true
		}
		totals, _, err := s.Snapshot(ctx, AnyInvocation)
		must(t, err)
		if got := totals.Usage; !maps.Equal(totals.Counts, counts) || math.Abs(got.KnownUSD-sum.KnownUSD) > 1e-6 ||
			got.InputTokens != sum.InputTokens || got.CostUnknown != sum.CostUnknown {
			t.Fatalf("totals are %+v, and the runs add up to %v %+v", totals, counts, sum)
		}
	}
	if len(seen) != len(model.Statuses)-1 {
		t.Errorf("reached only %v", seen)
	}
}
