package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/ui/tui"
)

func (a *commandLine) statusCommand() *cobra.Command {
	var all, watch bool
	command := &cobra.Command{
		Use:     "status",
		Short:   "Show where every target stands, and what needs you",
		Example: "  drover status\n  drover status --watch\n  drover status --json | jq .counts",
		Args:    noArguments(),
		RunE: a.inQueue(func(ctx context.Context, q *local.Queue, _ []string) error {
			if watch {
				if err := a.watch(ctx, q); err != nil {
					return err
				}
			}
			summary, err := q.Status(ctx)
			if err != nil {
				return err
			}
			if all && !a.json {
				summary.Directory = a.elsewhere()
				return tui.WriteSummary(a.stdout, summary, tui.Everything)
			}
			return a.printSummary(summary)
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "list every target, however many there are")
	command.Flags().BoolVarP(&watch, "watch", "w", false, "first follow the work until it ends; Ctrl-C stops only the watching")
	return command
}

func (a *commandLine) watch(ctx context.Context, q *local.Queue) error {
	out := a.stdout
	if a.json {
		out = a.stderr
	}
	progress := tui.NewProgress(out, func() (model.Summary, error) { return q.InvocationStatus(ctx) })
	defer progress.Close()
	watching, release := untilInterrupted(ctx)
	defer release()
	return q.Watch(watching, progress.Event)
}

func (a *commandLine) inspectCommand() *cobra.Command {
	var names app.Names
	command := &cobra.Command{
		Use:   "inspect TARGET",
		Short: "Show one target's run, its launches and what to type next",
		Long: `Show one target's run, its launches and what to type next. Name it by any spelling
of its locator, by a part of it that no other target has, or by its run.`,
		Example: "  drover inspect cobra",
		Args:    needs("one target", 1, 1),
		RunE: a.inQueue(func(ctx context.Context, q *local.Queue, args []string) error {
			detail, err := q.Inspect(ctx, a.naming(names, args))
			detail.Next = model.StepsIn(a.elsewhere(), detail.Next)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(detail)
			}
			return tui.WriteDetail(a.stdout, detail)
		}),
	}
	a.addNameFlags(command, &names)
	return command
}
