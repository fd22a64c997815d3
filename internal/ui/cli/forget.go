package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/ui/tui"
)

// forgetting is what forget did.
type forgetting struct {
	Forgotten []forgottenTarget `json:"forgotten"`
}

type forgottenTarget struct {
	Identity string `json:"identity"`
	Method   string `json:"method"`
	// Result is the folder that stays in the workspace.
	Result model.Text `json:"result"`
}

func (a *commandLine) forgetCommand() *cobra.Command {
	names := app.Names{WholeWords: true}
	command := &cobra.Command{
		Use:   "forget TARGET...",
		Short: "Take a mistyped or retired target out of the queue and the table",
		Long: `Take targets out of the queue, the status and the report. Nothing that was paid for
is removed: a committed result stays in Git, and typing the target again brings it
back. To be rid of the result in every clone, delete its folder in a commit.

A target that is running, needs attention or has a result to commit is refused.`,
		Example: a.examples("forget github.com/spf13/cobar", "forget cobra --method review"),
		RunE: a.withBackend(func(ctx context.Context, backend app.Backend, args []string) error {
			if len(args) == 0 {
				return errors.New("name the targets to forget")
			}
			done, err := forget(ctx, backend, a.naming(names, args))
			if errors.Is(err, app.ErrUnknownTarget) {
				return fmt.Errorf("%w\na result that the queue does not know leaves the table with `git rm -r` and a commit", err)
			}
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(done)
			}
			for _, t := range done.Forgotten {
				fmt.Fprintln(a.stdout, tui.Harmless(fmt.Sprintf("Forgot %s (%s).", t.Identity, t.Method)))
				if t.Result != "" {
					fmt.Fprintln(a.stdout, tui.Harmless(fmt.Sprintf("  Its result stays in %s.", t.Result)))
				}
			}
			return nil
		}),
	}
	a.addNameFlags(command, &names)
	return command
}

func forget(ctx context.Context, backend app.Backend, names app.Names) (done forgetting, err error) {
	ws := backend.Workspace()
	settings, err := ws.Config()
	if err != nil {
		return done, err
	}
	stood, err := backend.Forget(ctx, names)
	if err != nil {
		return done, err
	}
	for t, err := range stood.Targets() {
		if err != nil {
			return done, err
		}
		forgotten := forgottenTarget{Identity: t.Identity, Method: t.Method}
		// A run that stopped names no result, though an earlier one may have left it.
		folder := settings.ResultsOf(t.Method) + "/" + target.Target{Identity: t.Identity}.Slug()
		if durable.Exists(filepath.Join(ws.Root, folder)) {
			forgotten.Result = model.Text(folder)
		}
		done.Forgotten = append(done.Forgotten, forgotten)
	}
	return done, nil
}
