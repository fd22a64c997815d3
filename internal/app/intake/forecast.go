package intake

import (
	"context"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// forecast sums up a dry run. targets are where the request's candidates would stand.
func (p Planner) forecast(ctx context.Context, r *Request, targets []model.Target, jobs int) (*model.Forecast, error) {
	plan, candidates := r.Plan, r.Candidates
	var certain, possible []Candidate
	running := 0
	saved, outlooks := 0.0, 0
	for i, t := range targets {
		switch {
		case t.Status == model.Pending:
			certain = append(certain, candidates[i])
			possible = append(possible, candidates[i])
			outlooks += min(len(t.Outlook), 1)
			for _, step := range t.Outlook {
				saved += step.SavedUSD
			}
		case t.Code == model.Unchecked:
			possible = append(possible, candidates[i])
		case t.Status == model.Running:
			running++
		}
	}
	usual, err := p.meanUsage(ctx, plan)
	if err != nil {
		return nil, err
	}
	return &model.Forecast{
		Outlooks:    outlooks,
		MaxSavedUSD: saved,
		Runs:        len(certain),
		Unchecked:   len(possible) - len(certain),
		MaxWorkers:  min(jobs, len(possible)+running) * plan.Workers,
		CostUSD:     estimate(certain, plan.Method.Profile, usual),
		MaxCostUSD:  estimate(possible, plan.Method.Profile, usual),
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

// UsualUsage is what a run under the plan is expected to use. It is unknown if nothing says.
func (p Planner) UsualUsage(ctx context.Context, plan model.Plan) usage.Usage {
	usual, err := p.meanUsage(ctx, plan)
	if err != nil {
		return usage.Unknown()
	}
	return usual
}

// meanUsage is the mean cost and tokens of a sample of the results that the method has committed
// under the plan's profile or, before there are any, of its trials and other finished runs.
func (p Planner) meanUsage(ctx context.Context, plan model.Plan) (usage.Usage, error) {
	const sample = 200
	results, err := OpenResults(ctx, p.Workspace, plan)
	if err != nil {
		return usage.Usage{}, err
	}
	defer results.Close()
	var past app.MeanUsage
	sampled := 0
	for _, slug := range results.Slugs() {
		provenance, _, unreadable := results.Lookup(slug)
		if unreadable == nil && costsAlike(provenance.Profile, plan.Method.Profile) {
			past.Add(provenance.Usage)
			sampled++
		}
		if sampled == sample {
			break
		}
	}
	if sampled > 0 {
		return past.Usage(), nil
	}
	for run, err := range p.Records.Runs(ctx, plan.Method.Name, model.Published, model.Integrated, model.Local) {
		if err != nil {
			return usage.Usage{}, err
		}
		if run.Origin == "" && costsAlike(profileRef(run.Plan.Method.Profile), plan.Method.Profile) {
			past.Add(run.Usage)
		}
	}
	return past.Usage(), nil
}
