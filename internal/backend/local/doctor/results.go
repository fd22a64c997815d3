package doctor

import (
	"context"

	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/model"
)

// examineResults checks what the records call committed against Git.
func (r *Report) examineResults(ctx context.Context, q *local.Queue) {
	summary, err := q.Status(ctx)
	if err != nil {
		r.add("results", Fail, "%v", err)
		return
	}
	var left, deleted, damaged []string
	for t, err := range summary.Targets(model.Published, model.Integrated, model.Current) {
		switch {
		case err != nil:
			r.add("results", Fail, "%v", err)
			return
		case t.Code == model.LeftBranch:
			left = append(left, t.Identity)
		case t.Code == model.ResultDeleted:
			deleted = append(deleted, t.Identity)
		case t.Marks.Has(model.Damaged):
			damaged = append(damaged, string(t.Result)+" ("+t.Marks.String()+")")
		}
	}
	if len(left) > 0 {
		r.add("results", Fail, "the results of %s have left their branch; `drover integrate` commits them again, free",
			model.Some(left))
	}
	if len(damaged) > 0 {
		r.add("results", Fail, "%s; typing the target again restores what a commit lost, free",
			model.Some(damaged))
	}
	if len(deleted) > 0 {
		r.add("results", Warn, "the results of %s were deleted; typing a target again brings its result back, free",
			model.Some(deleted))
	}
	if n := summary.Marks[model.Stale]; n > 0 {
		r.add("results", Warn, "%d stale; `drover status` says what changed", n)
	}
	if len(left)+len(damaged)+len(deleted) == 0 {
		r.add("results", OK, "every result that is recorded as committed is on its branch")
	}
	if n := summary.Counts[model.Attention]; n > 0 {
		r.add("queue", Warn, "%s, so no run is claimed; see `drover status`", model.AttentionPause(n))
	}
}
