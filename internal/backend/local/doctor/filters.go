package doctor

import (
	"context"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// examineFilters tries the Git filters on a results folder, and looks for files that got round them.
func (r *Report) examineFilters(ctx context.Context, ws workspace.Workspace, folder string) {
	results, err := result.OpenReader(ctx, ws, "HEAD", folder)
	if err != nil {
		r.add("filter", Fail, "%v", err)
		return
	}
	defer results.Close()
	names, plain, err := results.CheckFilters()
	switch {
	case err != nil:
		r.add("filter", Fail, "%v", err)
	case len(plain) > 0:
		r.add("filter", Fail, "committed in plain text, although under a Git filter: %s; "+
			"run `git add --renormalize %s` and commit, and mind that earlier commits keep the text",
			model.Some(plain), folder)
	case len(names) > 0:
		r.add("filter", OK, "results are committed through the Git filter %s", strings.Join(names, " and "))
	}
}
