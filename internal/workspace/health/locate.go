package health

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// Fate is what has become of a result that was on a branch.
type Fate string

// The fates.
const (
	// Present is on its branch, though perhaps damaged.
	Present Fate = "present"
	// Left has left with its commit, as by a reset or a rebase. It is to be committed again.
	Left Fate = "left"
	// Deleted was removed by a commit, which is a person's decision.
	Deleted Fate = "deleted"
	// Replaced made way for another run's result.
	Replaced Fate = "replaced"
	// BranchGone is on no branch that drover knows of.
	BranchGone Fate = "branch_gone"
)

// observation is what Git shows of a recorded result.
type observation struct {
	// found says that a folder is at the result's path, and the next three describe it.
	found, unreadable, ours, later bool
	// inHistory says that the branch's history has the recorded result.
	inHistory    bool
	branchExists bool
}

// needsHistory reports whether the fate depends on inHistory.
func (s observation) needsHistory() bool { return !s.ours && !s.later && s.branchExists }

func (s observation) fate() Fate {
	switch {
	case s.ours:
		return Present
	case s.later:
		// Committing the recorded result again would overwrite a newer one.
		return Replaced
	case !s.branchExists:
		return BranchGone
	case !s.inHistory:
		return Left
	case s.unreadable:
		return Present
	case s.found:
		return Replaced
	}
	return Deleted
}

// Locate returns the fate of each target's result, which must have been committed.
func (c *Checker) Locate(ctx context.Context, targets []model.Target) ([]Fate, error) {
	observations := make([]observation, len(targets))
	absent := map[folderKey][]absentResult{}
	for i, t := range targets {
		tip, exists, err := c.tip(ctx, t.Record.Branch)
		if err != nil {
			return nil, err
		}
		held, found, err := c.lookup(ctx, tip, string(t.Result))
		if err != nil {
			return nil, fmt.Errorf("look for %s: %w", t.Result, err)
		}
		observations[i] = observation{
			found:        found,
			unreadable:   held.Unreadable != "",
			ours:         held.Run == string(t.Run),
			later:        held.Finished.After(t.Ended),
			branchExists: exists,
		}
		if observations[i].needsHistory() {
			key := folderKey{tip, path.Dir(string(t.Result))}
			absent[key] = append(absent[key], absentResult{&targets[i], &observations[i]})
		}
	}
	for key, absentResults := range absent {
		if err := c.searchHistory(ctx, key, absentResults); err != nil {
			return nil, err
		}
	}
	fates := make([]Fate, len(targets))
	for i, s := range observations {
		fates[i] = s.fate()
	}
	return fates, nil
}

// absentResult is a result that is not at its branch's tip.
type absentResult struct {
	*model.Target
	*observation
}

// searchHistory sets inHistory. The recorded commit settles it unless the history has been
// rewritten. Then the result may live on in another commit, such as a rebased one.
func (c *Checker) searchHistory(ctx context.Context, at folderKey, absentResults []absentResult) error {
	repo := c.ws.Git()
	ancestors, err := repo.Ancestors(ctx, at.commit)
	if err != nil {
		return err
	}
	var rewritten []absentResult
	var commits []string
	for _, a := range absentResults {
		a.inHistory = ancestors[a.Record.Commit]
		if !a.inHistory {
			rewritten = append(rewritten, a)
			commits = append(commits, a.Record.Commit)
		}
	}
	if len(rewritten) == 0 {
		return nil
	}
	// Nothing that the oldest of these commits contains can have removed their results.
	oldest, err := repo.Oldest(ctx, commits)
	if err != nil {
		return err
	}
	versions, err := repo.Versions(ctx, at.commit, oldest, at.path)
	if err != nil {
		return err
	}
	reader, err := repo.OpenReader(ctx)
	if err != nil {
		return err
	}
	defer reader.Close()
	for _, a := range rewritten {
		file := path.Join(string(a.Result), result.ProvenanceFile)
		if a.inHistory, err = namesRun(ctx, repo, reader, versions[file], file, string(a.Run)); err != nil {
			return err
		}
	}
	return nil
}

// namesRun reports whether the provenance at file is run's in one of the commits.
func namesRun(
	ctx context.Context, repo git.Repo, reader *git.Reader, commits []string, file, run string,
) (bool, error) {
	for _, commit := range commits {
		data, _, err := reader.File(commit + ":" + file)
		if err != nil {
			return false, fmt.Errorf("read %s at %.12s: %w", file, commit, err)
		}
		data, err = result.Stored{Path: file, Blob: commit + ":" + file, Data: data}.Provenance(ctx, repo)
		if err != nil && !errors.Is(err, result.ErrLocked) {
			return false, fmt.Errorf("read %s at %.12s: %w", file, commit, err)
		}
		if p, err := result.ParseProvenance(data); err == nil && p.Run == run {
			return true, nil
		}
	}
	return false, nil
}
