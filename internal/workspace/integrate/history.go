package integrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace"
)

// Repeats counts, by run, the commits on a branch that integrated a result which was there
// already. Committing one again after it was deleted or replaced is no repeat.
func Repeats(ctx context.Context, ws workspace.Workspace, branch string) (map[string]int, error) {
	repeats := map[string]int{}
	tips, err := ws.Git().ResolveCommits(ctx, git.BranchRef(branch))
	if err != nil || tips[0] == "" {
		return repeats, err
	}
	trailers, err := ws.Git().Trailers(ctx, runTrailer, tips[0])
	if err != nil {
		return nil, err
	}
	reader, err := ws.Git().OpenReader(ctx)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	seen := map[string]bool{}
	for _, trailer := range slices.Backward(trailers) {
		again := trailer.Value != "" && seen[trailer.Value]
		seen[trailer.Value] = true
		if !again {
			continue
		}
		empty, err := changesNothing(reader, trailer.Commit)
		if err != nil {
			return nil, fmt.Errorf("read commit %s: %w", trailer.Commit, err)
		}
		if empty {
			repeats[trailer.Value]++
		}
	}
	return repeats, nil
}

func changesNothing(reader *git.Reader, commit string) (bool, error) {
	after, err := reader.Resolve(commit + "^{tree}")
	if err != nil {
		return false, err
	}
	before, err := reader.Resolve(commit + "^^{tree}")
	return before == after, err
}
