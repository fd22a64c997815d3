package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
)

// mostCompletions keeps a shell quick in a workspace with a great many targets.
const mostCompletions = 500

// completeFrom offers what list finds in the workspace. A failure offers nothing.
func (a *commandLine) completeFrom(
	list func(ctx context.Context, backend app.Backend) []string,
) ([]string, cobra.ShellCompDirective) {
	ctx := context.Background()
	backend, err := a.open(ctx, a.options())
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer backend.Close()
	return list(ctx, backend), cobra.ShellCompDirectiveNoFileComp
}

func (a *commandLine) completeProfiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return a.completeFrom(func(_ context.Context, backend app.Backend) []string {
		settings, _ := backend.Workspace().Config()
		return slices.Sorted(maps.Keys(settings.Profiles))
	})
}

func (a *commandLine) completeMethods(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return a.completeFrom(func(_ context.Context, backend app.Backend) []string {
		return backend.Workspace().MethodFolders()
	})
}

// completeTargets offers the recorded targets that have one of the given statuses, or all.
func (a *commandLine) completeTargets(only ...model.Status) cobra.CompletionFunc {
	if a.isFleet() {
		return cobra.NoFileCompletions // a shell must not wait for a server
	}
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.completeFrom(func(ctx context.Context, backend app.Backend) (names []string) {
			summary, err := backend.Recorded(ctx)
			if err != nil {
				return nil
			}
			for t, err := range summary.Targets(only...) {
				if err != nil || len(names) == mostCompletions {
					break
				}
				if strings.HasPrefix(t.Identity, typed) {
					names = append(names, cobra.CompletionWithDesc(t.Identity, string(t.Status)))
				}
			}
			return names
		})
	}
}
