package integrate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// findCommits names a commit for each result that the branch had already: the
// latest with its run's trailer, or else the user's that brought it.
func (r *round) findCommits(ctx context.Context, items []item, outcomes []Outcome) error {
	var byRun map[string]string
	for i, it := range items {
		if outcomes[i].Commit != "" || outcomes[i].Refusal != "" {
			continue
		}
		tip := git.BranchRef(it.Branch)
		if byRun == nil {
			trailers, err := r.repo.Trailers(ctx, runTrailer, tip)
			if err != nil {
				return fmt.Errorf("read the history of %s: %w", it.Branch, err)
			}
			byRun = map[string]string{}
			for _, trailer := range slices.Backward(trailers) {
				byRun[trailer.Value] = trailer.Commit
			}
		}
		commit := byRun[oneLine(it.Run)]
		if commit == "" {
			last, err := r.repo.LastChange(ctx, tip, it.Path+"/"+result.ProvenanceFile)
			if err != nil {
				return fmt.Errorf("read the history of %s: %w", it.Path, err)
			}
			commit = last
		}
		// The user may have moved the branch since.
		outcomes[i].Commit = cmp.Or(commit, it.foundAt)
	}
	return nil
}
