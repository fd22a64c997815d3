package sharing

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/engine/answers"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/result"
)

const (
	// pushTries bounds how often a push starts over, as it must when another machine was quicker.
	pushTries = 8
	// refsAtOnce keeps a push's command line short.
	refsAtOnce = 250
)

// Outgoing are the answers that some runs paid for.
type Outgoing struct {
	// Layout has the folders of those runs' results, with the names of the answers' files.
	// A filter on any of these paths is meant for the answers too.
	Layout result.Layout
	// Branches were to receive those results.
	Branches []string
	// refs has each target's answers, by the name of its ref.
	refs map[string][]answers.Ref
}

// Empty reports whether there is nothing to push.
func (o Outgoing) Empty() bool { return len(o.refs) == 0 }

// Collect finds the answers that these runs paid for. It goes by run and not by target,
// since the store also has what the user's other workspaces asked about the same targets.
func (x Exchange) Collect(runs []model.Run) (Outgoing, error) {
	byID := map[string]model.Run{}
	identities := map[string]bool{}
	for _, run := range runs {
		byID[run.ID] = run
		identities[run.Target.Identity] = true
	}
	out := Outgoing{Layout: result.Layout{}, refs: map[string][]answers.Ref{}}
	for identity := range identities {
		refs, err := x.Store.List(identity)
		if err != nil {
			return out, err
		}
		for _, stored := range x.Store.Load(refs) {
			run, own := byID[stored.Origin.Run]
			if own {
				out.add(run, stored)
			}
		}
	}
	return out, nil
}

func (o *Outgoing) add(run model.Run, stored answers.Stored) {
	name := refName(stored.Target)
	o.refs[name] = append(o.refs[name], stored.Ref)
	folder := run.Order().ResultPath()
	files := slices.Concat(o.Layout[folder], result.LikelyNames(), slices.Collect(maps.Keys(stored.Files)))
	slices.Sort(files)
	o.Layout[folder] = slices.Compact(files)
	if run.Plan.Branch != "" && !slices.Contains(o.Branches, run.Plan.Branch) {
		o.Branches = append(o.Branches, run.Plan.Branch)
	}
}

// Pushed counts what a push did.
type Pushed struct {
	// Added were new to origin.
	Added int `json:"pushed"`
	// Left did not fit within a target's bounds.
	Left int `json:"left"`
}

// Push adds answers to those on origin. It pushes nothing if the results that they were for are under
// a filter that may encrypt. Of two machines that push at once, the slower adds to what the quicker left.
func (x Exchange) Push(ctx context.Context, out Outgoing) (Pushed, error) {
	if out.Empty() {
		return Pushed{}, nil
	}
	file, filter, err := result.FindHidden(ctx, x.Workspace, out.Layout, out.Branches)
	if err != nil {
		return Pushed{}, err
	}
	if filter != "" {
		return Pushed{}, fmt.Errorf("%s belongs under the Git filter %s, and its answers would reach origin in plain "+
			"text, so none is pushed; to take them to another machine, copy %s", file, filter, x.Store)
	}
	counts := map[string]Pushed{}
	for try := 1; ; try++ {
		swaps, err := x.prepare(ctx, out, counts)
		if err != nil {
			return Pushed{}, err
		}
		err = x.swap(ctx, swaps)
		if err == nil {
			return total(counts), nil
		}
		if try == pushTries {
			return Pushed{}, fmt.Errorf("push the answers to %s* on origin: %w", originRefs, err)
		}
		select {
		case <-ctx.Done():
			return Pushed{}, context.Cause(ctx)
		case <-time.After(rand.N(time.Duration(try) * 100 * time.Millisecond)):
		}
	}
}

// prepare makes a commit for each target that has news for origin as it is now, and notes the news in counts.
func (x Exchange) prepare(ctx context.Context, out Outgoing, counts map[string]Pushed) ([]git.Swap, error) {
	names := slices.Sorted(maps.Keys(out.refs))
	prefix := ""
	if len(names) == 1 {
		prefix = names[0]
	}
	tips, err := x.fetch(ctx, prefix)
	if err != nil {
		return nil, err
	}
	reader, err := x.Workspace.Git().OpenReader(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	var swaps []git.Swap
	for _, name := range names {
		var theirs []parcelled
		if tips[name] != "" {
			theirs, _, err = unpack(reader, name, tips[name])
			if err != nil {
				return nil, err
			}
		}
		files, news := merge(theirs, x.load(out.refs[name]))
		// What an earlier try got through is no news to this one.
		counts[name] = Pushed{Added: max(news.Added, counts[name].Added), Left: news.Left}
		if news.Added == 0 {
			continue
		}
		commit, _, err := x.Workspace.Git().Parcel(ctx, files, "Keep a target's answers")
		if err != nil {
			return nil, err
		}
		swaps = append(swaps, git.Swap{Ref: originRefs + name, Old: tips[name], New: commit})
	}
	return swaps, nil
}

// load passes over an answer that has been pruned or damaged since it was collected.
func (x Exchange) load(refs []answers.Ref) (found []parcelled) {
	for _, stored := range x.Store.Load(refs) {
		data, err := x.Store.Export(stored.Ref)
		if err != nil {
			continue
		}
		found = append(found, parcelled{ref: stored.Ref, at: stored.Origin.At, data: data})
	}
	return found
}

// merge returns the files of the newest answers that fit within the bounds.
func merge(theirs, ours []parcelled) (files map[string]string, news Pushed) {
	onOrigin := map[answers.Ref]bool{}
	for _, answer := range theirs {
		onOrigin[answer.ref] = true
	}
	ours = slices.DeleteFunc(ours, func(answer parcelled) bool { return onOrigin[answer.ref] })
	all := slices.Concat(theirs, ours)
	slices.SortFunc(all, func(a, b parcelled) int {
		return cmp.Or(b.at.Compare(a.at), cmp.Compare(a.ref.ID, b.ref.ID))
	})
	files = map[string]string{}
	room := MaxBytes
	for _, answer := range all {
		if len(files) == MaxAnswers || len(answer.data) > room {
			continue
		}
		room -= len(answer.data)
		files[answer.ref.String()] = string(answer.data)
		if !onOrigin[answer.ref] {
			news.Added++
		}
	}
	news.Left = len(ours) - news.Added
	return files, news
}

// swap goes on after a failure, so that one busy target does not hold up the others.
func (x Exchange) swap(ctx context.Context, swaps []git.Swap) (first error) {
	for some := range slices.Chunk(swaps, refsAtOnce) {
		first = cmp.Or(first, x.Workspace.Git().SwapOnOrigin(ctx, some))
	}
	return first
}

func total(counts map[string]Pushed) (sum Pushed) {
	for _, count := range counts {
		sum.Added += count.Added
		sum.Left += count.Left
	}
	return sum
}
