package integrate

import (
	"context"

	"github.com/drover-cli/drover/internal/git"
	"github.com/drover-cli/drover/internal/workspace"
)

// CommitsByRun counts the commits on a branch that integrated each run.
func CommitsByRun(ctx context.Context, ws workspace.Workspace, branch string) (map[string]int, error) {
	counts := map[string]int{}
	tips, err := ws.Git().ResolveCommits(ctx, git.BranchRef(branch))
	if err != nil || tips[0] == "" {
		return counts, err
	}
	stamps, err := ws.Git().StampsSince(ctx, runTrailer, "", tips[0])
	for _, stamp := range stamps {
		counts[stamp.Value]++
	}
	return counts, err
}
