package result

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace"
)

// FindHidden names a file of these results that is under a filter which may encrypt, and that filter, or else
// nothing. It asks the working copy, HEAD and the branches, also about the other files that those have in the folders.
func FindHidden(
	ctx context.Context, ws workspace.Workspace, layout Layout, branches []string,
) (file, filter string, err error) {
	reader, err := ws.Git().OpenReader(ctx)
	if err != nil {
		return "", "", err
	}
	defer reader.Close()
	for _, branch := range append([]string{"HEAD"}, branches...) {
		tip, err := reader.Resolve(revisionOf(branch))
		if err != nil {
			return "", "", err
		}
		if tip == "" {
			continue
		}
		whole, err := withCommitted(reader, tip, layout)
		if err != nil {
			return "", "", err
		}
		filters, err := FindFilters(ctx, reader, Destination{Repo: ws.Git(), GitDir: ws.GitDir, Tip: tip}, whole)
		if err != nil {
			return "", "", err
		}
		for _, file := range whole.Paths() {
			names := []string{filters.working[file].Name, filters.committed[file]}
			if i := slices.IndexFunc(names, Hides); i >= 0 {
				return file, names[i], nil
			}
		}
	}
	return "", "", nil
}

// withCommitted adds the files that a commit has in the layout's folders.
func withCommitted(reader *git.Reader, commit string, layout Layout) (Layout, error) {
	whole := Layout{}
	for folder, names := range layout {
		committed, err := reader.Folder(objectName(commit, folder))
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", folder, err)
		}
		whole[folder] = slices.AppendSeq(slices.Clone(names), maps.Keys(committed))
	}
	return whole, nil
}
