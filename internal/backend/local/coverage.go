package local

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local/store"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/workspace/config"
	"github.com/drover-cli/drover/internal/workspace/method"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// The params of a target that is another method's results folder. Each has one identity a line.
const (
	missingParam = "missing"
	staleParam   = "stale"
)

// addCoverage tells each target that is another method's results folder what
// that folder lacks. Params that a list gave stay. own is the plan's shelf.
func (q *Queue) addCoverage(ctx context.Context, in app.Intake, plan model.Plan, own *result.Reader) error {
	var settings *config.Config
	for i, t := range in.Targets {
		folder, inside := strings.CutPrefix(t.Identity, string(target.Local)+":./")
		if !inside {
			continue
		}
		if settings == nil {
			committed, err := q.configAt(ctx, plan.Method.Commit)
			if err != nil {
				return err
			}
			settings = &committed
		}
		names := append(slices.Collect(maps.Keys(settings.Methods)), path.Base(folder))
		maker := slices.IndexFunc(names, func(name string) bool { return settings.ResultsOf(name) == folder })
		if maker < 0 || names[maker] == plan.Method.Name {
			continue
		}
		// A fresh clone has no queue, but the last comparison knows what was missing then.
		var expected []string
		if last, _, err := own.Lookup(t.Slug()); err == nil && !plan.Force {
			expected = strings.FieldsFunc(last.Params[missingParam], func(r rune) bool { return r == '\n' })
		}
		selection := method.Selection{Method: names[maker], Revision: cmp.Or(in.Selection.Revision, "HEAD")}
		params, err := q.coverage(ctx, *settings, selection, expected)
		if err != nil {
			return fmt.Errorf("find what is missing or stale in %s: %w", folder, err)
		}
		maps.Copy(params, t.Params.Map())
		in.Targets[i].Params = target.ParamsOf(params)
	}
	return nil
}

func (q *Queue) configAt(ctx context.Context, commit string) (config.Config, error) {
	reader, err := q.Workspace.Git().OpenReader(ctx)
	if err != nil {
		return config.Config{}, err
	}
	defer reader.Close()
	data, found, err := reader.File(commit + ":" + config.FileName)
	if err != nil || !found {
		// A trial's dry run has a commit that is in no repository.
		return q.Workspace.Config()
	}
	return config.Parse(data)
}

func (q *Queue) coverage(ctx context.Context, settings config.Config, s method.Selection, expected []string) (map[string]string, error) {
	shelf, err := result.OpenReader(ctx, q.Workspace, "HEAD", settings.ResultsOf(s.Method))
	if err != nil {
		return nil, err
	}
	defer shelf.Close()
	recorded, err := q.recordedFor(ctx, s.Method)
	if err != nil {
		return nil, err
	}
	missing := slices.DeleteFunc(append(expected, recorded...), func(identity string) bool {
		return shelf.Has(target.Target{Identity: identity}.Slug())
	})
	stale, err := q.stale(ctx, settings, s, shelf)
	lines := func(identities []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(identities))), "\n")
	}
	return map[string]string{missingParam: lines(missing), staleParam: lines(stale)}, err
}

// recordedFor lists the targets that a method was asked to analyse, not merely tried on.
func (q *Queue) recordedFor(ctx context.Context, name string) (identities []string, _ error) {
	records, err := q.existing(ctx)
	if records == nil {
		return nil, err
	}
	inEarnest := func(run model.Run) bool { return !run.Plan.Method.Trial }
	runs, err := gather(records.List(ctx, store.AnyInvocation))
	for _, run := range runs {
		if run.Plan.Method.Name != name {
			continue
		}
		history := []model.Run{run}
		if !inEarnest(run) {
			if history, err = records.History(ctx, run.Target.Identity, name); err != nil {
				return nil, err
			}
		}
		if slices.ContainsFunc(history, inEarnest) {
			identities = append(identities, run.Target.Identity)
		}
	}
	return identities, err
}

// stale lists the results that the committed method would not accept as its own.
// Each is held to the profile that it names.
func (q *Queue) stale(ctx context.Context, settings config.Config, s method.Selection, shelf *result.Reader) (identities []string, _ error) {
	// The results of a method that is gone have nothing to be held to.
	if entries, err := q.Workspace.Git().ListTree(ctx, s.Revision, config.MethodsFolder+"/"+s.Method); err != nil || len(entries) == 0 {
		return nil, err
	}
	byProfile := map[string]model.Method{}
	for _, slug := range shelf.Slugs() {
		p, _, err := shelf.Lookup(slug)
		if err != nil {
			continue // The workflow sees that folder, and names it as unreadable.
		}
		s.Profile = p.Profile.Name
		m, selected := byProfile[s.Profile]
		if _, defined := settings.Profiles[s.Profile]; !selected && (defined || s.Profile == "") {
			if m, err = method.Select(ctx, q.Workspace, s, ""); err != nil {
				return nil, err
			}
			m = q.assumptions().Apply(ctx, q.Workspace, m)
			byProfile[s.Profile] = m
		}
		if !m.Accepts(job.BasisOf(p).Version()) {
			identities = append(identities, p.Identity)
		}
	}
	return identities, nil
}
