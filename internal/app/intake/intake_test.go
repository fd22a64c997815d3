package intake

import (
	"errors"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/workspace/result"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func candidate(name string, last *lastOutcome) Candidate {
	return Candidate{Target: &target.Target{Identity: name}, last: last}
}

func TestTheNeverAnalysedGoFirstAndThenTheLongestWaiting(t *testing.T) {
	at := func(millis int64) *lastOutcome { return &lastOutcome{finished: time.UnixMilli(millis)} }
	attempts := app.LastAttempts{"attempted": time.UnixMilli(900)}
	for terms, want := range map[model.Terms][]int64{
		{}:           {0, 500, 900, 200, 0},
		{MaxCost: 1}: {1, 500, 900, 200, 0},
	} {
		candidates := []Candidate{
			candidate("passed over", nil), candidate("recent", at(500)), candidate("attempted", at(100)),
			candidate("old", at(200)), candidate("new", nil),
		}
		rank(candidates, attempts, terms)
		var got []int64
		for _, c := range candidates {
			got = append(got, c.Rank)
		}
		if !slices.Equal(got, want) {
			t.Errorf("under %+v the ranks are %v, want %v", terms, got, want)
		}
	}
}

func TestOnlyKeepsATargetForEachReasonThatHolds(t *testing.T) {
	plan := model.Plan{Method: model.Method{Digest: "now"}}
	now, before := model.Basis{MethodDigest: "now"}, model.Basis{MethodDigest: "before"}
	tests := map[string]struct {
		last *lastOutcome
		want []model.Code
	}{
		"no result":    {nil, []model.Code{model.Missing}},
		"current":      {&lastOutcome{basis: now, unchanged: true}, nil},
		"damaged":      {&lastOutcome{basis: now, unchanged: true, missing: []string{"a"}}, []model.Code{model.Missing}},
		"both changed": {&lastOutcome{basis: before}, []model.Code{model.MethodChanged, model.SourceChanged}},
	}
	for name, test := range tests {
		got := slices.DeleteFunc([]model.Code{model.Missing, model.MethodChanged, model.SourceChanged},
			func(reason model.Code) bool { return !candidate(name, test.last).matches(plan, reason) })
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: kept for %v", name, got)
		}
	}
}

func TestARunIsPricedByItsOwnProfileAlone(t *testing.T) {
	profile := model.Profile{Name: "cheap", Digest: "d2", Settings: model.ProfileSettings{Harness: "h", Model: "small"}}
	plan := model.Plan{Method: model.Method{Profile: profile}}
	var usual app.Budget
	usual.Learn(usage.Usage{KnownUSD: 1}, 1)
	tests := map[string]struct {
		earlier result.ProfileRef
		want    float64
	}{
		"renamed":       {result.ProfileRef{Name: "old", Harness: "h", Model: "small", Digest: "d2"}, 9},
		"prices added":  {result.ProfileRef{Name: "cheap", Harness: "h", Model: "small", Digest: "d1"}, 9},
		"another model": {result.ProfileRef{Name: "cheap", Harness: "h", Model: "large", Digest: "d1"}, 1},
	}
	for name, test := range tests {
		candidates := []Candidate{candidate(name, &lastOutcome{used: usage.Usage{KnownUSD: 9}, profile: test.earlier})}
		if got := estimate(candidates, plan, usual); *got != test.want {
			t.Errorf("%s: priced at %v", name, *got)
		}
	}
	if got := estimate([]Candidate{candidate("new", nil)}, plan, app.Budget{}); got != nil {
		t.Errorf("with nothing to go by, the estimate is %v", *got)
	}
}

func TestAnUpdateSaysNothingOfAFreshAnalysis(t *testing.T) {
	plan := model.Plan{Method: model.Method{Digest: "now"}}
	whole, update := usage.Usage{KnownUSD: 4}, usage.Usage{KnownUSD: 0.5, Update: true}
	var budget app.Budget
	for _, used := range []usage.Usage{whole, update, {KnownUSD: 1, Reused: 3}, {}} {
		budget.Learn(used, 1)
	}
	now, before := model.Basis{MethodDigest: "now"}, model.Basis{MethodDigest: "before"}
	for name, test := range map[string]struct {
		last *lastOutcome
		want float64
	}{
		"never analysed":                 {nil, 4},
		"updated, and updated again":     {&lastOutcome{basis: now, used: usage.Usage{KnownUSD: 0.2, Update: true}}, 0.2},
		"analysed, and now updated":      {&lastOutcome{basis: now, used: whole}, 0.5},
		"updated, and the method edited": {&lastOutcome{basis: before, used: update}, 4},
		"free, and the method edited":    {&lastOutcome{basis: before}, 4},
	} {
		if got := estimate([]Candidate{candidate("a", test.last)}, plan, budget); *got != test.want {
			t.Errorf("%s: priced at %v, want %v", name, *got, test.want)
		}
	}
}

// The command itself may commit a run's publication between the check and the recording.
func TestARecoveryThatWasLetThroughKeepsARunThatHasSinceFinished(t *testing.T) {
	recorded := model.Plan{Method: model.Method{Digest: "before"}}
	for name, plan := range map[string]model.Plan{
		"another method": {Method: model.Method{Digest: "now"}},
		"forced":         {Method: recorded.Method, Force: true},
	} {
		request := &Request{Plan: plan, refusal: errors.New("the method has uncommitted edits")}
		c := candidate("a", nil)
		finished := &model.Run{Plan: &recorded, Target: *c.Target, Status: model.Integrated}
		decision, err := request.Decide(c, finished)
		if err != nil || !decision.KeepsRun() {
			t.Errorf("%s: got %s and the error %v", name, decision.Action, err)
		}
		if _, err := request.Decide(c, nil); !errors.Is(err, request.refusal) {
			t.Errorf("%s: a target without a run got the error %v", name, err)
		}
	}
}
