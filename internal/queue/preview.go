package queue

import (
	"cmp"
	"context"

	"github.com/drover-cli/drover/internal/job"
	"github.com/drover-cli/drover/internal/outcome"
	"github.com/drover-cli/drover/internal/store"
	"github.com/drover-cli/drover/internal/usage"
)

// Preview is a dry run: it makes intake's checks and says what would run and
// why, recording nothing. With checkSources it asks each source for its head.
func (q *Queue) Preview(ctx context.Context, in Intake, settings Settings, checkSources bool) (outcome.Summary, error) {
	records, err := q.existing(ctx)
	if err != nil {
		return outcome.Summary{}, err
	}
	plan, err := q.Plan(ctx, in, settings.Terms, false)
	if err != nil {
		return outcome.Summary{}, err
	}
	candidates, err := q.Candidates(ctx, in, plan, checkSources)
	if err != nil {
		return outcome.Summary{}, err
	}
	targets := make([]outcome.Target, len(candidates))
	for i, c := range candidates {
		if targets[i], err = q.foresee(ctx, records, plan, c); err != nil {
			return outcome.Summary{}, err
		}
	}
	if checkSources {
		q.checkPublications(ctx, plan, candidates, targets)
	}
	mayRun := 0
	for _, t := range targets {
		if t.Status == outcome.Pending || t.Status == outcome.Running || t.Code == Unchecked {
			mayRun++
		}
	}
	summary := outcome.Listed(targets)
	summary.Skipped, summary.Controlled = len(in.Targets)-len(targets), q.Controlled()
	summary.Forecast = &outcome.Forecast{
		Runs:       summary.Counts[outcome.Pending],
		MaxWorkers: min(cmp.Or(settings.Jobs, DefaultJobs), mayRun) * plan.Workers,
	}
	summary.Forecast.CostUSD, err = q.estimate(ctx, plan, candidates, targets)
	return summary, err
}

// checkPublications settles which of the withheld publications, such as tries, would be reused.
func (q *Queue) checkPublications(ctx context.Context, plan job.Plan, candidates []Candidate, targets []outcome.Target) {
	published := make([]Candidate, len(targets))
	for i, t := range targets {
		if t.Status == outcome.Published && t.Code == Unchecked {
			published[i] = Candidate{Target: candidates[i].Target, last: &lastOutcome{Basis: job.Basis{Revision: string(t.Revision)}}}
		}
	}
	askHeads(ctx, published)
	for i, c := range published {
		switch {
		case c.last == nil:
		case c.needs(SourceChanged):
			targets[i] = q.view(expect(plan, c))
		default:
			targets[i].Code, targets[i].Reason = "", "its publication is reused"
		}
	}
}

// foresee is where a target would stand before any launch.
func (q *Queue) foresee(ctx context.Context, records *store.Store, plan job.Plan, c Candidate) (outcome.Target, error) {
	var old store.Run
	if records != nil {
		var found bool
		var err error
		if old, found, err = records.Latest(ctx, c.Target.Identity, plan.Method.Name); err != nil {
			return outcome.Target{}, err
		}
		if found && Keeps(old, plan, *c.Target) {
			return q.view(q.observe(ctx, old)), nil
		}
	}
	if old.Status == outcome.Published && !plan.Force && sameWork(old, plan, *c.Target) {
		old.Code, old.Reason = Unchecked, "its publication is reused unless the source has changed"
		return q.view(old), nil
	}
	return q.view(expect(plan, c)), nil
}

// expect is the run that a candidate's last outcome calls for.
func expect(plan job.Plan, c Candidate) store.Run {
	expected := store.Run{Plan: &plan, Target: *c.Target, Status: outcome.Pending}
	switch last := c.last; {
	case last == nil:
		expected.Code, expected.Reason = Missing, "it has no result yet"
	case plan.Force:
		expected.Code, expected.Reason = Forced, "--force"
	case last.methodChanged:
		expected.Code, expected.Reason = MethodChanged, "the method or profile has changed"
	case last.sourceChanged:
		expected.Code, expected.Reason = SourceChanged, "the source has changed"
	case last.unreachable != nil:
		expected.Status, expected.Code, expected.Reason = outcome.Stopped, outcome.SourceUnavailable, last.unreachable.Error()
	default:
		expected.Status, expected.Origin, expected.Revision = outcome.Current, last.Run, last.Revision
		if !last.checked {
			expected.Code, expected.Reason = Unchecked, "recorded already; it runs only if its source has changed (see --check-remote)"
		}
	}
	return expected
}

// estimate prices each run at its target's last cost, or else at the mean of the method's results.
func (q *Queue) estimate(ctx context.Context, plan job.Plan, candidates []Candidate, targets []outcome.Target) (*float64, error) {
	var total float64
	var unpriced int
	for i, c := range candidates {
		switch {
		case targets[i].Status != outcome.Pending:
		case c.last != nil && c.last.cost != nil:
			total += *c.last.cost
		default:
			unpriced++
		}
	}
	if unpriced == 0 {
		return &total, nil
	}
	mean, err := q.meanUsage(ctx, plan)
	if err != nil || mean.CostUnknown {
		return nil, err
	}
	return new(total + float64(unpriced)*mean.KnownUSD), nil
}

// meanUsage is the mean cost and tokens of a sample of the method's committed
// results or, before there are any, of its trials and other finished runs.
func (q *Queue) meanUsage(ctx context.Context, plan job.Plan) (usage.Usage, error) {
	const sample = 200
	shelf, err := q.openShelf(ctx, plan)
	if err != nil {
		return usage.Unknown(), err
	}
	defer shelf.Close()
	var past mean
	slugs := shelf.Slugs()
	for _, slug := range slugs[:min(sample, len(slugs))] {
		if p, found, err := shelf.Lookup(slug); found && err == nil {
			past.add(p.Usage)
		}
	}
	records, err := q.existing(ctx)
	if len(slugs) > 0 || records == nil {
		return past.usage(), err
	}
	for run, err := range records.WithEvidence(ctx) {
		if err != nil {
			return usage.Unknown(), err
		}
		if run.Plan.Method.Name == plan.Method.Name && (run.Status == outcome.Published || run.Status == outcome.Local) {
			past.add(run.Usage)
		}
	}
	return past.usage(), nil
}
