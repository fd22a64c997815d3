package method

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/config"
)

// trialRefs keeps trial commits from garbage collection, out of sight of branches and tags.
const trialRefs = "refs/drover/try/"

// trial selects the method as it stands, by way of a private commit on top of HEAD.
func (in intake) trial(ctx context.Context) (model.Method, error) {
	head, err := in.repo.ResolveCommits(ctx, "HEAD")
	if err != nil {
		return model.Method{}, fmt.Errorf("find HEAD for the trial: %w", err)
	}
	scratch, err := os.MkdirTemp("", "drover-try-")
	if err != nil {
		return model.Method{}, fmt.Errorf("make a folder for the trial: %w", err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	draft, err := in.newDraft(ctx, head[0], scratch)
	if err != nil {
		return model.Method{}, fmt.Errorf("prepare the trial's commit: %w", err)
	}
	method, err := in.draftMethod(ctx, draft)
	if err != nil {
		return model.Method{}, err
	}
	commit, err := draft.Commit(ctx, method.treeID, "Try an uncommitted method")
	if err != nil {
		return model.Method{}, fmt.Errorf("make the trial's commit: %w", err)
	}
	m, err := in.record(ctx, method.plan, commit, method.excluded)
	if err != nil || in.store == "" {
		return m, err
	}
	crash.Point("before keep trial")
	err = draft.Keep(ctx, trialRefs+commit, commit)
	crash.Point("after keep trial")
	if err != nil {
		return model.Method{}, fmt.Errorf("keep the trial's commit: %w", err)
	}
	return m, nil
}

// newDraft starts a commit on top of head. Without a store, it adds nothing to the workspace's objects.
func (in intake) newDraft(ctx context.Context, head, scratch string) (git.Draft, error) {
	draft, err := in.repo.NewDraft(ctx, head, scratch)
	if err != nil || in.store != "" {
		return draft, err
	}
	return draft.Ephemeral(in.ws.CommonDir)
}

// drafted is a method as it stands in the working copy.
type drafted struct {
	plan   *plan
	treeID string
	// excluded are the dirty paths that the method does not need.
	excluded []string
}

// draftMethod takes into the draft the dirty files that the method needs, and
// no others. Which those are depends on files taken earlier (settings, the
// workflow, links), so it plans again until a plan asks for nothing more.
func (in intake) draftMethod(ctx context.Context, draft git.Draft) (drafted, error) {
	working, err := in.ws.Config()
	if err != nil {
		return drafted{}, err
	}
	var included, take, excluded []string
	for _, method := range working.Methods {
		included = append(included, method.Include...)
	}
	results := resultFolders(working)
	dirty, err := in.dirtyPaths(ctx, results, included)
	if err != nil {
		return drafted{}, err
	}
	for _, d := range dirty {
		name := strings.TrimSuffix(d.Path, "/")
		switch {
		case d.Ignored:
		case name == config.FileName || definesMethod(name) || len(in.startupAt(d, results)) > 0:
			take = append(take, name)
		default:
			excluded = append(excluded, name)
		}
	}
	for {
		treeID, err := draft.Take(ctx, take)
		if err != nil {
			return drafted{}, fmt.Errorf("add the uncommitted files to the trial: %w", err)
		}
		t, err := listTree(ctx, draft.Repo, treeID)
		if err != nil {
			return drafted{}, err
		}
		// A plan that fails may only lack files, so its error counts once it asks for no more.
		p, err := makePlan(t, in.Selection)
		take, excluded = p.splitNeeded(excluded)
		if len(take) == 0 {
			return drafted{plan: p, treeID: treeID, excluded: excluded}, err
		}
	}
}

// splitNeeded separates the paths that the plan asks for from the others.
func (p *plan) splitNeeded(names []string) (needed, others []string) {
	for _, name := range names {
		if p.roleOf(name) > 0 {
			needed = append(needed, name)
		} else {
			others = append(others, name)
		}
	}
	return needed, others
}

// definesMethod reports whether a file makes its folder a method.
func definesMethod(name string) bool {
	base := path.Base(name)
	return path.Dir(path.Dir(name)) == config.MethodsFolder && (base == workflowFile || base == promptFile)
}
