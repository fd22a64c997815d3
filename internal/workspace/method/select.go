package method

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace"
)

// maxExcluded bounds a list that is recorded with every target.
const maxExcluded = 100

// Select checks a selection against the workspace and pins its files in a
// snapshot under store. With store "" it makes the same checks and writes nothing.
func Select(ctx context.Context, ws workspace.Workspace, s Selection, store string) (model.Method, error) {
	if s.Uncommitted && s.Revision != "" {
		return model.Method{}, errors.New("a trial runs the working copy, so it takes no --revision")
	}
	in := intake{ws: ws, repo: offline(ws), Selection: s, store: store}
	if s.Uncommitted {
		return in.trial(ctx)
	}
	return in.committed(ctx)
}

// offline is the workspace's repository, barred from fetching what a partial clone lacks.
func offline(ws workspace.Workspace) git.Repo {
	repo := ws.Git()
	repo.Env = append(repo.Env, "GIT_NO_LAZY_FETCH=1")
	return repo
}

// intake is one call of Select.
type intake struct {
	Selection
	ws    workspace.Workspace
	repo  git.Repo
	store string
}

func (in intake) committed(ctx context.Context) (model.Method, error) {
	commit, err := in.chooseCommit(ctx)
	if err != nil {
		return model.Method{}, err
	}
	t, err := listTree(ctx, in.repo, commit)
	if err != nil {
		return model.Method{}, err
	}
	p, err := makePlan(t, in.Selection)
	if err != nil {
		return model.Method{}, in.explain(ctx, p, err)
	}
	if in.Checked {
		return in.record(ctx, p, commit, nil)
	}
	excluded, err := in.checkWorkingCopy(ctx, p, commit)
	if err != nil {
		return model.Method{}, err
	}
	return in.record(ctx, p, commit, excluded)
}

// defaultBranches are the refs that may be the default branch. The first that exists counts.
var defaultBranches = []string{
	"refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master",
	"refs/heads/main", "refs/heads/master",
}

// chooseCommit takes the operator's revision, or else a HEAD that has all of the default branch.
func (in intake) chooseCommit(ctx context.Context) (string, error) {
	commits, err := in.repo.ResolveCommits(ctx, append([]string{cmp.Or(in.Revision, "HEAD")}, defaultBranches...)...)
	if err != nil {
		return "", fmt.Errorf("find the method's commit: %w", err)
	}
	commit := commits[0]
	switch {
	case in.Revision != "" && commit == "":
		return "", fmt.Errorf("--revision %s is not a commit in this clone: check its spelling, or fetch it", in.Revision)
	case in.Revision != "":
		return commit, nil
	case commit == "":
		return "", errors.New("the workspace has no commit yet: " +
			"commit a method, or run `drover init` for the starter methods")
	}
	for i, tip := range commits[1:] {
		if tip != "" {
			return commit, in.checkUpToDate(ctx, commit, tip, strings.SplitN(defaultBranches[i], "/", 3)[2])
		}
	}
	return commit, nil
}

func (in intake) checkUpToDate(ctx context.Context, head, tip, branch string) error {
	if head == tip {
		return nil
	}
	ahead, behind, err := in.repo.Divergence(ctx, head, tip)
	if err != nil {
		return fmt.Errorf("compare HEAD with %s: %w", branch, err)
	}
	if behind == 0 {
		return nil
	}
	relation := "is behind"
	if ahead > 0 {
		relation = "diverges from"
	}
	return fmt.Errorf("HEAD %s %s, so its method may be out of date: "+
		"run `git merge %[2]s`, or choose this commit with --revision HEAD", relation, branch)
}

func (in intake) record(ctx context.Context, p *plan, commit string, excluded []string) (model.Method, error) {
	snapshot, files, err := p.snapshot(ctx, in.store, in.ws.CommonDir)
	if err != nil {
		return model.Method{}, err
	}
	earlier, err := in.earlierSettings(ctx, p, commit)
	if err != nil {
		return model.Method{}, err
	}
	m := p.method()
	m.Commit = commit
	m.Digest = p.digest(files, wholeDigest)
	m.Answers = p.answersDigest(files)
	m.Alike = p.alike(files, m.Version().Digests(), earlier)
	m.Snapshot = snapshot
	m.Trial = in.Uncommitted
	m.Programs = p.programsDigest(files)
	m.AssumedPrograms = m.Programs
	m.Files, err = p.visible(files)
	if err != nil {
		return model.Method{}, err
	}
	excluded = asSet(excluded)
	m.Excluded = excluded[:min(len(excluded), maxExcluded)]
	slog.Debug("selected a method", "method", m.Name, "commit", m.Commit, "digest", m.Digest, "trial", m.Trial)
	return m, nil
}
