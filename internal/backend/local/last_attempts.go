package local

import (
	"slices"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
)

// claimRanks orders claims, so that shifts that are cut short come to cover the list:
// the never-analysed go first, and then whichever has waited longest.
func claimRanks(turns app.LastAttempts, candidates []Candidate, terms model.Terms) []int64 {
	bounded := capped(terms) || !terms.WaitUntil.IsZero()
	ranks := make([]int64, len(candidates))
	var passed bool
	for i, c := range slices.Backward(candidates) {
		passed = passed || !c.Finished.IsZero()
		switch turn := turns[c.Target.Identity]; {
		case turn.After(c.Finished):
			ranks[i] = turn.UnixMilli()
		case !c.Finished.IsZero():
			ranks[i] = max(c.Finished.UnixMilli(), 0)
		case passed && bounded:
			// An earlier shift got further down the list, so this one has probably stopped before.
			ranks[i] = 1
		}
	}
	return ranks
}
