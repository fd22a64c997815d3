package local

import (
	"cmp"
	"context"
	"slices"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/state"
)

// This file opens to the fleet the rules that it shares with the controller.

// Signalled is the reason for the pause of a drain.
const Signalled = signalled

// Capped reports whether terms bound spending.
func Capped(terms model.Terms) bool { return capped(terms) }

// SameWork reports whether a new run of t under plan would ask what old asked.
func SameWork(old model.Run, plan model.Plan, t target.Target) bool { return sameWork(old, plan, t) }

// View is a run whose folder is in dir, as every interface shows it.
func View(dir state.Dir, run model.Run) model.Target { return (&Queue{State: dir}).view(run) }

// Difference is the note for a kept run that differs from the request, or "".
func Difference(old model.Run, plan model.Plan, t target.Target) string {
	e := enrolment{plan: plan}
	e.noteDifference(old, t)
	return cmp.Or(e.notes...)
}

// Decided is the status that an operator's decision leads to.
func Decided(verb string) model.Status { return decided[verb] }

// Instead names the decision that fits a status, as the end of a message.
func Instead(status model.Status) string { return instead(status) }

// ClaimOrder lists the positions of candidates in the order in which they are claimed.
func ClaimOrder(turns app.LastAttempts, candidates []Candidate, terms model.Terms) []int {
	ranks, order := claimRanks(turns, candidates, terms), make([]int, len(candidates))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(ranks[a], ranks[b]) })
	return order
}

// NewBudget is a budget whose estimate starts from the method's committed results, if it has any.
func (q *Queue) NewBudget(ctx context.Context, plan model.Plan) (budget Budget) {
	past, _ := q.meanUsage(ctx, plan)
	budget.Seed(past)
	return budget
}
