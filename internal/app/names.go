package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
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
	// Method leaves out the runs of other methods, also in resolving a short name.
	Method string
	// Dir is where relative paths start.
	Dir string
	// WholeWords takes a part of an identity only if it is its end: "api" is then never .../api-docs.
	WholeWords bool
}

// CoversMethod reports whether a run is of the named method, or no method is named.
func (n Names) CoversMethod(run model.Run) bool {
	return n.Method == "" || run.Plan.Method.Name == n.Method
}

func (n Names) ofMethod(runs []model.Run) []model.Run {
	return slices.DeleteFunc(runs, func(run model.Run) bool { return !n.CoversMethod(run) })
}

// Index is a backend's runs, as far as names need them.
type Index interface {
	// Named returns a target's latest run under each method, newest first.
	Named(ctx context.Context, identity string) ([]model.Run, error)
	ByID(ctx context.Context, id string) (model.Run, bool, error)
	// Resembling returns at most limit identities that contain part, or whose target
	// has part as its name, in any case. Those that end in /part come first.
	// A method, if given, leaves out the targets that have no run under it.
	Resembling(ctx context.Context, part, method string, limit int) ([]string, error)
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
		runs, err := r.find(ctx, name, names)
		if err != nil {
			problems = append(problems, err)
			continue
		}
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

// find returns the runs that one name means, under the named method.
func (r Resolver) find(ctx context.Context, name string, names Names) ([]model.Run, error) {
	if name == "" {
		return nil, nil
	}
	runs, err := r.findWhole(ctx, name, names)
	if err != nil {
		return nil, err
	}
	// An address or path that only another method has must not pass for a part of a longer one.
	isAddress := len(runs) > 0 && strings.ContainsAny(name, "/:")
	runs = names.ofMethod(runs)
	if len(runs) > 0 || isAddress {
		return runs, nil
	}
	similar, err := r.Index.Resembling(ctx, name, names.Method, mostSimilar+1)
	if names.WholeWords {
		similar = slices.DeleteFunc(similar, func(identity string) bool {
			return !strings.HasSuffix(strings.ToLower(identity), "/"+strings.ToLower(name))
		})
	}
	if err != nil || len(similar) == 0 {
		return nil, err
	}
	identity, err := Disambiguate(name, similar)
	if err != nil {
		return nil, err
	}
	runs, err = r.Index.Named(ctx, identity)
	return names.ofMethod(runs), err
}

// findWhole takes a name as a spelling of a target, or as a run's id. It prefers a target that has the named method.
func (r Resolver) findWhole(ctx context.Context, name string, names Names) ([]model.Run, error) {
	written := append([]string{name}, locator.Identities(name, locator.Options{Dir: names.Dir, Workspace: r.Workspace})...)
	asWritten, err := r.firstNamed(ctx, written, names)
	if err != nil || slices.ContainsFunc(asWritten, names.CoversMethod) {
		return asWritten, err
	}
	others, err := r.otherSpellings(ctx, written)
	if err != nil {
		return nil, err
	}
	runs, err := r.firstNamed(ctx, others, names)
	runs = append(runs, asWritten...)
	if err != nil || len(runs) > 0 {
		return runs, err
	}
	run, found, err := r.Index.ByID(ctx, name)
	if !found {
		return nil, err
	}
	return []model.Run{run}, err
}

// firstNamed returns the runs of the first identity that has one under the named method, or else the others' runs.
func (r Resolver) firstNamed(ctx context.Context, identities []string, names Names) ([]model.Run, error) {
	var others []model.Run
	for _, identity := range identities {
		runs, err := r.Index.Named(ctx, identity)
		if err != nil || slices.ContainsFunc(runs, names.CoversMethod) {
			return runs, err
		}
		others = append(others, runs...)
	}
	return others, nil
}

// otherSpellings returns the recorded identities that name the same repository as one of those given.
func (r Resolver) otherSpellings(ctx context.Context, identities []string) ([]string, error) {
	var found []string
	for _, identity := range identities {
		host, _, _ := strings.Cut(identity, "/")
		if _, folds := target.MainHost(host); !folds {
			continue
		}
		folded := target.Fold(identity)
		similar, err := r.Index.Resembling(ctx, path.Base(folded), "", math.MaxInt)
		if err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(similar, func(other string) bool { return target.Fold(other) != folded })...)
	}
	return found, nil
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
func (l RunList) Resembling(_ context.Context, part, method string, limit int) ([]string, error) {
	var identities []string
	for _, run := range l {
		if !(Names{Method: method}).CoversMethod(run) {
			continue
		}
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
