package local

import (
	"context"
	"errors"
	"maps"
	"testing"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/testutil/gittest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// queueOf has pending runs whose pinned binary is missing, so that a claim fails without starting a process.
func queueOf(t *testing.T, names ...string) *Queue {
	t.Helper()
	repo := gittest.New(t)
	repo.Commit(map[string]string{"README.md": "A workspace.\n"})
	t.Setenv("DROVER_STATE", t.TempDir())
	q, err := Open(t.Context(), repo.Dir)
	must(t, err)
	t.Cleanup(func() { must(t, q.Close()) })
	records, err := q.records(t.Context())
	must(t, err)
	plan := model.Plan{Branch: "main", Method: model.Method{Name: "m", Results: "results/m"}}
	must(t, records.Intake(t.Context(), func(tx *store.Tx) error {
		id, err := tx.AddPlan(plan)
		for _, name := range names {
			must(t, tx.Add(store.Addition{PlanID: id, Plan: &plan, Target: target.Target{Identity: name, Name: name}}))
		}
		return err
	}))
	return q
}

func resume(t *testing.T, q *Queue, drain <-chan struct{}) model.Summary {
	t.Helper()
	controller, err := q.Resume(t.Context(), app.Names{}, app.Settings{Jobs: 1})
	must(t, err)
	defer controller.Close()
	must(t, controller.Run(t.Context(), drain, func(app.Event) {}))
	summary, err := controller.Summary(context.WithoutCancel(t.Context()))
	must(t, err)
	return summary
}

func wantCounts(t *testing.T, summary model.Summary, want map[model.Status]int) {
	t.Helper()
	if !maps.Equal(summary.Counts, want) {
		t.Errorf("the counts are %v, want %v; paused: %s", summary.Counts, want, summary.Paused)
	}
}

func TestAFailurePausesClaimsUntilTheNextCommand(t *testing.T) {
	q := queueOf(t, "a", "b", "c")
	wantCounts(t, resume(t, q, nil), map[model.Status]int{model.Failed: 1, model.Pending: 2})
	wantCounts(t, resume(t, q, nil), map[model.Status]int{model.Failed: 2, model.Pending: 1})
}

func TestADrainedControllerClaimsNothing(t *testing.T) {
	drain := make(chan struct{})
	close(drain)
	summary := resume(t, queueOf(t, "a"), drain)
	wantCounts(t, summary, map[model.Status]int{model.Pending: 1})
	if summary.Paused != model.Signalled {
		t.Errorf("paused: %s", summary.Paused)
	}
}

func TestASecondControllerIsRefused(t *testing.T) {
	q := queueOf(t, "a")
	first, err := q.Resume(t.Context(), app.Names{}, app.Settings{})
	must(t, err)
	defer first.Close()
	if _, err := q.Resume(t.Context(), app.Names{}, app.Settings{}); !errors.Is(err, app.ErrControlled) {
		t.Errorf("got %v", err)
	}
}

func TestCleanKeepsWhatIsUnfinishedUnlessItIsGivenUp(t *testing.T) {
	tests := []struct {
		run  model.Run
		want bool
	}{
		{model.Run{Status: model.Integrated}, false},
		{model.Run{Status: model.Local}, false},
		{model.Run{Status: model.Stopped}, true},
		{model.Run{Status: model.Stopped, Cleaned: true}, false},
		{model.Run{Status: model.Attention}, true},
		{model.Run{Status: model.Published, Cleaned: true}, true},
	}
	for _, test := range tests {
		if got := needsEvidence(test.run); got != test.want {
			t.Errorf("a run that is %s, cleaned %t: kept %t", test.run.Status, test.run.Cleaned, got)
		}
	}
}

func TestIntegrateTakesWithheldResultsAndNoTrial(t *testing.T) {
	plain, tried := &model.Plan{}, &model.Plan{Method: model.Method{Trial: true}}
	tests := map[string]struct {
		run            model.Run
		named          bool
		due, isRefused bool
	}{
		"withheld":    {model.Run{Plan: plain, Status: model.Published, Integration: model.Withheld}, false, true, false},
		"integrated":  {model.Run{Plan: plain, Status: model.Integrated}, true, false, false},
		"stopped":     {model.Run{Plan: plain, Status: model.Stopped}, true, false, true},
		"a trial":     {model.Run{Plan: tried, Status: model.Published, Integration: model.Withheld}, false, false, false},
		"named trial": {model.Run{Plan: tried, Status: model.Published, Integration: model.Withheld}, true, false, true},
	}
	for name, test := range tests {
		due, err := dueForIntegration([]model.Run{test.run}, test.named)
		if (len(due) == 1) != test.due || (err != nil) != test.isRefused {
			t.Errorf("%s: %d due, %v", name, len(due), err)
		}
	}
}
