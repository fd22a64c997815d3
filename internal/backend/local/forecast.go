package local

import (
	"context"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/workspace/result"
)

func (f *Foreseen) forecast(ctx context.Context) (*model.Forecast, error) {
	plan, candidates := f.plan, f.candidates
	var certain, possible []Candidate
	running := 0
	for i, t := range f.Targets {
		switch {
		case t.Status == model.Pending:
			certain = append(certain, candidates[i])
			possible = append(possible, candidates[i])
		case t.Code == app.Unchecked:
			possible = append(possible, candidates[i])
		case t.Status == model.Running:
			running++
		}
	}
	usual, err := f.queue.meanUsage(ctx, plan)
	if err != nil {
		return nil, err
	}
	return &model.Forecast{
		Runs:       len(certain),
		Unchecked:  len(possible) - len(certain),
		MaxWorkers: min(f.jobs, len(possible)+running) * plan.Workers,
		CostUSD:    estimate(certain, plan.Method.Profile, usual),
		MaxCostUSD: estimate(possible, plan.Method.Profile, usual),
	}, nil
}

// estimate prices each run at its target's last cost under the same profile, or else at the usual one.
func estimate(candidates []Candidate, profile model.Profile, usual usage.Usage) *float64 {
	var total float64
	for _, c := range candidates {
		switch {
		case c.last != nil && c.last.cost != nil && costsAlike(c.last.profile, profile):
			total += *c.last.cost
		case usual.CostUnknown:
			return nil
		default:
			total += usual.KnownUSD
		}
	}
	return &total
}

// costsAlike reports whether what one profile spent says anything of another: it is the
// same under another name, or has had only settings changed that choose no other model.
func costsAlike(earlier result.ProfileRef, profile model.Profile) bool {
	now := profileRef(profile)
	if earlier.Digest == now.Digest {
		return true
	}
	earlier.Digest = now.Digest
	return earlier == now
}

func profileRef(profile model.Profile) result.ProfileRef {
	return result.ProfileRef{
		Name: profile.Name, Harness: profile.Settings.Harness, Model: profile.Settings.Model, Digest: profile.Digest,
	}
}

// meanUsage is the mean cost and tokens of a sample of the results that the method has
// committed under the plan's profile or, before there are any, of its trials and other finished runs.
func (q *Queue) meanUsage(ctx context.Context, plan model.Plan) (usage.Usage, error) {
	const sample = 200
	shelf, err := q.openShelf(ctx, plan)
	if err != nil {
		return usage.Unknown(), err
	}
	defer shelf.Close()
	var past mean
	sampled := 0
	for _, slug := range shelf.Slugs() {
		if p, _, err := shelf.Lookup(slug); err == nil && costsAlike(p.Profile, plan.Method.Profile) {
			past.add(p.Usage)
			sampled++
		}
		if sampled == sample {
			break
		}
	}
	records, err := q.existing(ctx)
	if sampled > 0 || records == nil {
		return past.usage(), err
	}
	for run, err := range records.WithEvidence(ctx) {
		if err != nil {
			return usage.Unknown(), err
		}
		made := run.Plan.Method
		whole := run.Status == model.Published || run.Status.Finished()
		if whole && made.Name == plan.Method.Name && costsAlike(profileRef(made.Profile), plan.Method.Profile) {
			past.add(run.Usage)
		}
	}
	return past.usage(), nil
}
