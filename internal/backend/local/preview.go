package local

import (
	"cmp"
	"context"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/method"
)

// Preview is a dry run: it makes intake's checks and says what would run and
// why, recording nothing. With checkSources it asks each source for its head.
func (q *Queue) Preview(ctx context.Context, in app.Intake, settings app.Settings, checkSources bool) (model.Summary, error) {
	foreseen, err := q.Foresee(ctx, in, settings, checkSources)
	if err != nil {
		return model.Summary{}, err
	}
	return foreseen.Summary(ctx)
}

// Foreseen is a dry run that is not summed up yet.
type Foreseen struct {
	// Targets are where the intake's targets would stand before any launch.
	Targets []model.Target

	preview
	candidates    []Candidate
	jobs, skipped int
}

// Foresee is the first half of Preview.
func (q *Queue) Foresee(ctx context.Context, in app.Intake, settings app.Settings, checkSources bool) (*Foreseen, error) {
	records, err := q.existing(ctx)
	if err != nil {
		return nil, err
	}
	plan, err := q.Plan(ctx, in, settings.Terms, false)
	if err != nil {
		return nil, err
	}
	candidates, err := q.Candidates(ctx, in, plan, checkSources)
	if err != nil {
		return nil, err
	}
	f := &Foreseen{
		Targets:    make([]model.Target, len(candidates)),
		preview:    preview{queue: q, records: records, plan: plan, changes: map[method.Made]string{}},
		candidates: candidates,
		jobs:       cmp.Or(settings.Jobs, app.DefaultJobs),
		skipped:    len(in.Targets) - len(candidates),
	}
	for i, c := range candidates {
		if f.Targets[i], err = f.foresee(ctx, c); err != nil {
			return nil, err
		}
	}
	if checkSources {
		f.checkPublications(ctx, candidates, f.Targets)
	}
	return f, nil
}

// Summary is the second half of Preview.
func (f *Foreseen) Summary(ctx context.Context) (_ model.Summary, err error) {
	summary := model.Listed(f.Targets)
	summary.Skipped, summary.Controlled = f.skipped, f.queue.Controlled()
	summary.Forecast, err = f.forecast(ctx)
	return summary, err
}

// preview is one dry run.
type preview struct {
	queue *Queue
	// records is nil if nothing was ever recorded.
	records *store.Store
	plan    model.Plan
	// changes words what has changed since each version of the method.
	changes map[method.Made]string
}

// checkPublications settles which of the withheld publications, such as tries, would be reused.
func (p preview) checkPublications(ctx context.Context, candidates []Candidate, targets []model.Target) {
	published := make([]Candidate, len(targets))
	for i, t := range targets {
		if t.Status == model.Published && t.Code == app.Unchecked {
			published[i] = Candidate{Target: candidates[i].Target, last: &lastOutcome{Basis: model.Basis{Revision: string(t.Revision)}}}
		}
	}
	askHeads(ctx, published)
	for i, c := range published {
		switch {
		case c.last == nil:
		case c.needs(app.SourceChanged):
			targets[i] = p.expect(ctx, candidates[i])
			if targets[i].Status == model.Pending {
				targets[i].Code, targets[i].Reason = app.SourceChanged, "the source has changed"
			}
		default:
			targets[i].Code, targets[i].Reason = "", "its publication is reused"
		}
	}
}

// foresee is where a target would stand before any launch.
func (p preview) foresee(ctx context.Context, c Candidate) (model.Target, error) {
	expected := p.expect(ctx, c)
	if p.records == nil {
		return expected, nil
	}
	old, found, err := p.records.Latest(ctx, c.Target.Identity, p.plan.Method.Name)
	if err != nil || !found {
		return expected, err
	}
	if Keeps(old, p.plan, *c.Target) {
		return p.queue.view(p.queue.observe(ctx, old)), nil
	}
	if p.plan.Force || expected.Status == model.Current && old.Status != model.Published {
		return expected, nil
	}
	history, err := p.records.History(ctx, c.Target.Identity, p.plan.Method.Name)
	if err != nil {
		return expected, err
	}
	for _, run := range append([]model.Run{old}, history...) {
		onBranch := c.last != nil && c.last.Run == run.ResultRun()
		for _, basis := range reusable([]model.Run{run}) {
			if basis.Status == model.Published && !onBranch && basis.SameMethod(p.plan.Method, *c.Target) {
				run.Status, run.Code, run.Reason = model.Published, app.Unchecked, "its publication is reused unless the source has changed"
				return p.queue.view(run), nil
			}
		}
	}
	return expected, nil
}

// expect is the run that a candidate's last outcome calls for.
func (p preview) expect(ctx context.Context, c Candidate) model.Target {
	expected := model.Run{Plan: &p.plan, Target: *c.Target, Status: model.Pending}
	switch last := c.last; {
	case last == nil:
		expected.Code, expected.Reason = app.Missing, "it has no result yet"
	case p.plan.Force:
		expected.Code, expected.Reason = app.Forced, "--force"
	case last.methodChanged:
		expected.Code, expected.Reason = app.MethodChanged, "the method or profile has changed: "+p.whatChanged(ctx, *last)
	case last.sourceChanged:
		expected.Code, expected.Reason = app.SourceChanged, "the source has changed"
	case last.unreachable != nil:
		expected.Status, expected.Code, expected.Reason = model.Stopped, model.SourceUnavailable, last.unreachable.Error()
	default:
		expected.Status, expected.Origin, expected.Revision = model.Current, last.Run, last.Revision
		if !last.checked {
			expected.Code, expected.Reason = app.Unchecked, "recorded already; it runs only if its source has changed (see --check-remote)"
		}
		if last.damaged {
			expected.Status, expected.Reason = model.Published, "its result lacks files, which come back free unless the source has changed"
		}
	}
	return p.queue.view(expected)
}

func (p preview) whatChanged(ctx context.Context, last lastOutcome) string {
	made := method.Made{MethodVersion: last.Version(), Commit: last.methodCommit, Profile: last.profile.Name}
	if p.changes[made] == "" {
		// If the method accepts the outcome, only the params can differ.
		p.changes[made] = cmp.Or(model.Some(method.Changes(ctx, p.queue.Workspace, p.plan.Method, made)), "the target's params")
	}
	return p.changes[made]
}
