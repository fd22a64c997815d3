package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/locator"
)

// ErrUnknownTarget means that a name matches no recorded target.
var ErrUnknownTarget = errors.New("is not a recorded target")

// mostSimilar bounds the identities that an ambiguous name is said to fit.
const mostSimilar = 5

// Names are targets as the operator names them: by any spelling of the locator,
// by name, by run, or by a part of the identity that no other target has.
type Names struct {
	Targets []string
	// Method chooses among a target's runs under several methods.
	Method string
	// Dir is where relative paths start.
	Dir string
}

// CoversMethod reports whether a run is of the named method, or no method is named.
func (n Names) CoversMethod(run model.Run) bool {
	return n.Method == "" || run.Plan.Method.Name == n.Method
}

// Index is a backend's runs, as far as names need them.
type Index interface {
	// Named returns a target's latest run under each method, newest first.
	Named(ctx context.Context, identity string) ([]model.Run, error)
	ByID(ctx context.Context, id string) (model.Run, bool, error)
	// Resembling returns at most limit identities that contain part, or whose target
	// has part as its name, in any case. Those that end in /part come first.
	Resembling(ctx context.Context, part string, limit int) ([]string, error)
}

// Resolver turns the operator's names into runs.
type Resolver struct {
	Index Index
	// Workspace is the workspace's root.
	Workspace string
	Program   model.Program
}

// FindAll returns the latest runs of the named targets, under every method
// unless one is named. A target's newest run comes first.
func (r Resolver) FindAll(ctx context.Context, names Names) ([]model.Run, error) {
	var all []model.Run
	var problems []error
	seen := map[string]bool{}
	for _, name := range names.Targets {
		runs, err := r.find(ctx, name, names.Dir)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		runs = slices.DeleteFunc(runs, func(run model.Run) bool { return !names.CoversMethod(run) })
		if len(runs) == 0 {
			unknown := fmt.Errorf("%s %w; %s lists them", locator.Redact(name), ErrUnknownTarget, r.Program.Mention("status"))
			problems = append(problems, unknown)
		}
		for _, run := range runs {
			if !seen[run.ID] {
				seen[run.ID] = true
				all = append(all, run)
			}
		}
	}
	return all, errors.Join(problems...)
}

func (r Resolver) find(ctx context.Context, name, dir string) ([]model.Run, error) {
	if name == "" {
		return nil, nil
	}
	spellings := locator.Identities(name, locator.Options{Dir: dir, Workspace: r.Workspace})
	for _, identity := range append([]string{name}, spellings...) {
		runs, err := r.Index.Named(ctx, identity)
		if err != nil || len(runs) > 0 {
			return runs, err
		}
	}
	run, found, err := r.Index.ByID(ctx, name)
	if err != nil {
		return nil, err
	}
	if found {
		return []model.Run{run}, nil
	}
	similar, err := r.Index.Resembling(ctx, name, mostSimilar+1)
	if err != nil || len(similar) == 0 {
		return nil, err
	}
	identity, err := Disambiguate(name, similar)
	if err != nil {
		return nil, err
	}
	return r.Index.Named(ctx, identity)
}

// Disambiguate chooses among the identities that resemble name, of which those that end in it come first.
func Disambiguate(name string, similar []string) (string, error) {
	// "api" means .../api even beside .../api-docs.
	endsInName := func(i int) bool { return strings.HasSuffix(similar[i], "/"+name) }
	if len(similar) == 1 || endsInName(0) && !endsInName(1) {
		return similar[0], nil
	}
	if len(similar) > mostSimilar {
		similar = append(similar[:mostSimilar:mostSimilar], "and more")
	}
	return "", fmt.Errorf("%q is ambiguous: it fits %s; give more of the name", name, strings.Join(similar, ", "))
}

// UnknownMethod is the error for resuming a method under which nothing is recorded.
func UnknownMethod(program model.Program, method string) error {
	return fmt.Errorf("no target is recorded under the method %q; %s lists them", method, program.Mention("status"))
}

// RunList is an Index of runs in memory, oldest first.
type RunList []model.Run

// Named implements Index.
func (l RunList) Named(_ context.Context, identity string) ([]model.Run, error) {
	var runs []model.Run
	for _, run := range slices.Backward(l) {
		if run.Target.Identity == identity {
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// ByID implements Index.
func (l RunList) ByID(_ context.Context, id string) (model.Run, bool, error) {
	i := slices.IndexFunc(l, func(run model.Run) bool { return run.ID == id })
	if i < 0 {
		return model.Run{}, false, nil
	}
	return l[i], true, nil
}

// Resembling implements Index.
func (l RunList) Resembling(_ context.Context, part string, limit int) ([]string, error) {
	var identities []string
	for _, run := range l {
		t := run.Target
		if strings.Contains(strings.ToLower(t.Identity), strings.ToLower(part)) || strings.EqualFold(t.Name, part) {
			identities = append(identities, t.Identity)
		}
	}
	rank := func(identity string) int {
		if strings.HasSuffix(identity, "/"+part) {
			return 0
		}
		return 1
	}
	slices.SortFunc(identities, func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
	})
	identities = slices.Compact(identities)
	return identities[:min(limit, len(identities))], nil
}
