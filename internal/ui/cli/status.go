package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/ui/tui"
)

func (a *commandLine) statusCommand() *cobra.Command {
	var all, watch bool
	command := &cobra.Command{
		Use:     "status",
		Short:   "Show where every target stands, and what needs you",
		Example: a.examples("status", "status --watch", "status --json | jq .counts"),
		Args:    noArguments(),
		RunE: a.withBackend(func(ctx context.Context, backend app.Backend, _ []string) error {
			if watch {
				if err := a.watch(ctx, backend); err != nil {
					return err
				}
			}
			summary, err := backend.Status(ctx)
			if err != nil {
				return err
			}
			if all && !a.json {
				summary.Program = a.program()
				return tui.WriteSummary(a.stdout, summary, tui.Everything)
			}
			return a.printSummary(summary)
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "list every target, however many there are")
	command.Flags().BoolVarP(&watch, "watch", "w", false,
		"first follow the work until it ends; Ctrl-C stops only the watching")
	return command
}

func (a *commandLine) watch(ctx context.Context, backend app.Backend) error {
	out := a.stdout
	if a.json {
		out = a.stderr
	}
	progress := tui.NewProgress(out, func() (model.Summary, error) { return backend.InvocationStatus(ctx) })
	defer progress.Close()
	watching, release := untilInterrupted(ctx)
	defer release()
	return backend.Watch(watching, progress.Event)
}

func (a *commandLine) inspectCommand() *cobra.Command {
	var names app.Names
	command := &cobra.Command{
		Use:   "inspect TARGET",
		Short: "Show one target's run, its launches and what to type next",
		Long: `Show one target's run, its launches and what to type next. Name it by any spelling
of its locator, by a part of it that no other target has, or by its run.`,
		Example: a.examples("inspect cobra"),
		Args:    needs("one target", 1, 1),
		RunE: a.withBackend(func(ctx context.Context, backend app.Backend, args []string) error {
			detail, err := backend.Inspect(ctx, a.naming(names, args))
			if err != nil {
				return err
			}
			detail.Next = a.program().Steps(detail.Next)
			if detail.EvidenceNote != "" {
				a.note("note: %s", detail.EvidenceNote)
			}
			if a.json {
				return a.printJSON(detail)
			}
			return tui.WriteDetail(a.stdout, detail)
		}),
	}
	a.addNameFlags(command, &names)
	return command
}
