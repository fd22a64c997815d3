package queue

import (
	"cmp"
	"context"
	"iter"

	"github.com/drover-cli/drover/internal/durable"
	"github.com/drover-cli/drover/internal/health"
	"github.com/drover-cli/drover/internal/ledger"
	"github.com/drover-cli/drover/internal/outcome"
	"github.com/drover-cli/drover/internal/store"
)

// Status is where every target of the workspace stands. It changes nothing.
func (q *Queue) Status(ctx context.Context) (outcome.Summary, error) {
	recorded, err := q.Recorded(ctx)
	if err != nil {
		return recorded, err
	}
	return q.Checked(ctx, recorded, health.Committed)
}

// Recorded is Status without asking Git what has become of the results. It takes
// the same time however many targets there are, and so suits those who poll.
func (q *Queue) Recorded(ctx context.Context) (outcome.Summary, error) {
	records, err := q.existing(ctx)
	if records == nil {
		return outcome.Listed(nil), err
	}
	return q.summary(ctx, records, store.AnyShift)
}

func (q *Queue) summary(ctx context.Context, records *store.Store, shift int64) (s outcome.Summary, err error) {
	totals, running, err := records.Snapshot(ctx, shift)
	if err != nil {
		return s, err
	}
	s = outcome.Summary{Counts: totals.Counts, Usage: totals.Usage, Unintegrated: totals.Unintegrated, Controlled: q.Controlled(), Caps: q.caps(ctx)}
	inAttention, err := records.InAttention(ctx)
	if err != nil {
		return s, err
	}
	observed := map[string]store.Run{}
	for _, recorded := range running {
		run := q.observe(ctx, recorded)
		observed[run.ID] = run
		s.Usage = s.Usage.Add(run.Usage.Since(recorded.Usage))
		s.Move(outcome.Running, run.Status)
		if run.Status == outcome.Attention {
			inAttention++
		}
		if run.Integration == store.Waiting && recorded.Integration == store.Unpublished {
			s.Unintegrated++
		}
	}
	s.Targets = func(only ...outcome.Status) iter.Seq2[outcome.Target, error] {
		recorded := only
		if len(only) > 0 && !outcome.Running.In(only) && s.Counts[outcome.Running] < len(running) {
			recorded = append([]outcome.Status{outcome.Running}, only...)
		}
		return func(yield func(outcome.Target, error) bool) {
			for run, err := range records.List(ctx, shift, recorded...) {
				if err != nil {
					yield(outcome.Target{}, err)
					return
				}
				if seen, ok := observed[run.ID]; ok && run.Status == outcome.Running {
					run = seen
				}
				if run.Status.In(only) && !yield(q.view(run), nil) {
					return
				}
			}
		}
	}
	return s, q.addPauses(ctx, records, &s, inAttention)
}

func (q *Queue) addPauses(ctx context.Context, records *store.Store, s *outcome.Summary, inAttention int) error {
	shift, err := records.Shift(ctx)
	if err != nil {
		return err
	}
	s.Paused = outcome.Text(cmp.Or(outcome.AttentionPause(inAttention), shift.Paused))
	holds, err := q.Ledger.Holds(ctx)
	// A hold outlives the work that met it, and then holds nothing up.
	if s.Counts[outcome.Pending]+s.Counts[outcome.Running] > 0 {
		for _, hold := range holds {
			s.Holds = append(s.Holds, hold.Hold)
			s.Paused = cmp.Or(s.Paused, outcome.Text(hold.String()))
		}
	}
	return err
}

// Checker checks this queue's results against Git. It must be closed.
func (q *Queue) Checker() *health.Checker { return health.NewChecker(q.Workspace, q.State) }

// Checked is a summary of records as Git shows them to be.
func (q *Queue) Checked(ctx context.Context, recorded outcome.Summary, standard health.Standard) (outcome.Summary, error) {
	checker := q.Checker()
	defer checker.Close()
	return checker.Amend(ctx, recorded, standard)
}

// listed is the summary of some runs.
func (q *Queue) listed(ctx context.Context, runs []store.Run) outcome.Summary {
	targets := make([]outcome.Target, len(runs))
	for i, run := range runs {
		targets[i] = q.view(q.observe(ctx, run))
	}
	summary := outcome.Listed(targets)
	summary.Controlled, summary.Caps = q.Controlled(), q.caps(ctx)
	return summary
}

// caps are those of the present or last shift. They are only shown, so an unreadable ledger has none.
func (q *Queue) caps(ctx context.Context) outcome.Caps {
	account, _ := q.Ledger.Account(ctx, ledger.QueueAccount)
	return outcome.Caps{MaxCost: account.MaxCost, MaxCostPerTarget: account.MaxCostPerRun, MaxTokens: account.MaxTokens}
}

// reread is the summary of some runs as they stand now.
func (q *Queue) reread(ctx context.Context, runs []store.Run) (outcome.Summary, error) {
	records, err := q.existing(ctx)
	for i := 0; err == nil && i < len(runs); i++ {
		var run store.Run
		var found bool
		if run, found, err = records.ByID(ctx, runs[i].ID); found {
			runs[i] = run
		}
	}
	if err != nil {
		return outcome.Summary{}, err
	}
	return q.Checked(ctx, q.listed(ctx, runs), health.Committed)
}

// view is a run as every interface shows it.
func (q *Queue) view(run store.Run) outcome.Target {
	m := run.Plan.Method
	view := outcome.Target{
		Identity: run.Target.Identity, Name: run.Target.Name, Method: m.Name, Trial: m.Trial, Reused: run.Origin != "",
		Status: run.Status, Reason: outcome.Text(run.Reason), Code: run.Code,
		Run: outcome.Text(run.Maker()), MethodCommit: outcome.Text(m.Commit), Profile: outcome.Text(m.Profile.Name),
		Revision: outcome.Text(run.Revision), Audit: outcome.Text(run.Audit),
		Slot: run.Slot, Started: run.Started, Ended: run.Ended,
		Record: outcome.Record{
			Committed: run.WasCommitted(), Branch: run.Plan.Branch, Commit: run.Commit,
			MethodDigest: m.Digest, ProfileDigest: m.Profile.Digest, Programs: m.Programs,
		},
	}
	if run.Integration == store.Done {
		view.Commit = outcome.Text(run.Commit)
	}
	j := q.job(run.Maker())
	if run.ID != "" && run.Origin == "" && !run.Cleaned {
		view.Worktree = outcome.Text(j.Worktree())
	}
	if run.Integration != store.Unpublished || run.Status == outcome.Current && run.Code != outcome.CompletedLocally {
		view.Result = outcome.Text(run.Order().ResultPath())
	}
	// The publication of a result that was committed before may have been cleaned away.
	if run.Integration != store.Unpublished && run.Integration != store.Done && (run.Commit == "" || durable.Exists(j.Publication())) {
		view.Publication = outcome.Text(j.Publication())
	}
	if run.Status == outcome.Running {
		view.Roles = j.Progress().Roles
	}
	return view.WithUsage(run.Usage)
}

func gather(runs iter.Seq2[store.Run, error]) (all []store.Run, _ error) {
	for run, err := range runs {
		if err != nil {
			return nil, err
		}
		all = append(all, run)
	}
	return all, nil
}

func ids(runs []store.Run) []string {
	all := make([]string, len(runs))
	for i, run := range runs {
		all[i] = run.ID
	}
	return all
}
