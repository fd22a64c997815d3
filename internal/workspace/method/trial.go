package method

import (
	"context"
	"os"
	"path"
	"slices"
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
		return model.Method{}, err
	}
	scratch, err := os.MkdirTemp("", "drover-try-")
	if err != nil {
		return model.Method{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	draft, err := in.repo.NewDraft(ctx, head[0], scratch)
	if err == nil && in.store == "" {
		draft, err = draft.Ephemeral(in.ws.CommonDir)
	}
	if err != nil {
		return model.Method{}, err
	}
	p, treeID, excluded, err := in.draftMethod(ctx, draft)
	if err != nil {
		return model.Method{}, err
	}
	commit, err := draft.Commit(ctx, treeID, "Try an uncommitted method")
	if err != nil {
		return model.Method{}, err
	}
	m, err := in.record(ctx, p, commit, excluded)
	if err != nil || in.store == "" {
		return m, err
	}
	crash.Point("before keep trial")
	err = draft.Keep(ctx, trialRefs+commit, commit)
	crash.Point("after keep trial")
	return m, err
}

// draftMethod takes into the draft the dirty files that the method needs, and
// no others. Which those are depends on files taken earlier (settings, the
// workflow, links), so it plans again until a plan asks for nothing more.
func (in intake) draftMethod(ctx context.Context, draft git.Draft) (p *plan, treeID string, excluded []string, err error) {
	working, err := in.ws.Config()
	if err != nil {
		return nil, "", nil, err
	}
	var included, take []string
	for _, method := range working.Methods {
		included = append(included, method.Include...)
	}
	results := resultFolders(working)
	dirty, err := in.dirtyPaths(ctx, results, included)
	if err != nil {
		return nil, "", nil, err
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
		if treeID, err = draft.Take(ctx, take); err != nil {
			return nil, "", nil, err
		}
		t, err := listTree(ctx, draft.Repo, treeID)
		if err != nil {
			return nil, "", nil, err
		}
		p, err = makePlan(t, in.Selection)
		take = nil
		excluded = slices.DeleteFunc(excluded, func(name string) bool {
			needed := p.roleOf(name) > 0
			if needed {
				take = append(take, name)
			}
			return needed
		})
		if len(take) == 0 {
			return p, treeID, excluded, err
		}
	}
}

// definesMethod reports whether a file makes its folder a method.
func definesMethod(name string) bool {
	base := path.Base(name)
	return path.Dir(path.Dir(name)) == config.MethodsFolder && (base == workflowFile || base == promptFile)
}
