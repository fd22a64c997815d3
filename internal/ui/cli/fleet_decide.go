package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/ui/tui"
)

func (a *fleetApp[S]) status() *cobra.Command {
	var all, watch bool
	command := &cobra.Command{
		Use:     "status",
		Short:   "Show where every target of the fleet stands, and on which host",
		Example: "  drover-fleet status\n  drover-fleet status --json | jq '.targets[] | select(.reason_code == \"host_unreachable\")'",
		Args:    noArguments(),
		RunE: a.inFleet(func(ctx context.Context, _ *local.Queue, fleet Fleet[S], _ []string) error {
			if watch {
				watching, release := untilInterrupted(ctx)
				defer release()
				if err := fleet.Watch(watching); err != nil && watching.Err() == nil {
					return err
				}
			}
			summary, err := fleet.Status(ctx)
			if err == nil && all && !a.json {
				return tui.WriteSummary(a.stdout, a.spoken(summary), tui.Everything)
			}
			return a.print(summary, err)
		}),
	}
	command.Flags().BoolVar(&all, "all", false, "list every target, however many there are")
	command.Flags().BoolVarP(&watch, "watch", "w", false, "first follow the work until it ends; Ctrl-C stops only the watching")
	return command
}

// decide completes a command that takes TARGET... or --all.
func (a *fleetApp[S]) decide(command *cobra.Command, decide func(Fleet[S], context.Context, app.Names) (model.Summary, error)) *cobra.Command {
	a.deciding(command, func(ctx context.Context, q *local.Queue, names app.Names) (model.Summary, error) {
		fleet := a.openFleet(q)
		defer fleet.Close()
		summary, err := decide(fleet, ctx, names)
		return a.spoken(summary), a.rephrase(err)
	}, nil)
	// The names that drover would complete are those of the local queue.
	command.ValidArgsFunction = cobra.NoFileCompletions
	return command
}

func (a *fleetApp[S]) acknowledge() *cobra.Command {
	var useAnswer bool
	command := a.decide(&cobra.Command{
		Use:   "acknowledge TARGET... | --all",
		Short: "Accept that a launch is in doubt, or give up on an unreachable host",
		Long: `Clear a target's attention, as drover acknowledge does, on the target's host.

For a target on an unreachable host, give up on that host: a new run takes the old
one's place, on any host, and is paid for again. If the old host comes back, it ends
its run and publishes nothing.`,
		Example: "  drover-fleet acknowledge cobra && drover-fleet resume",
	}, func(fleet Fleet[S], ctx context.Context, names app.Names) (model.Summary, error) {
		return fleet.Acknowledge(ctx, names, useAnswer)
	})
	command.Flags().BoolVar(&useAnswer, "use-answer", false, "take the complete answer in the launch's log instead of paying for another")
	return command
}

func (a *fleetApp[S]) retry() *cobra.Command {
	return a.decide(&cobra.Command{
		Use:   "retry TARGET... | --all",
		Short: "Give stopped or failed targets fresh attempts",
		Long: `Make stopped or failed targets pending. The next resume runs them, each on the host
where it began; no finished step runs again.`,
		Example: "  drover-fleet retry --all && drover-fleet resume",
	}, Fleet[S].Retry)
}

func (a *fleetApp[S]) cancel() *cobra.Command {
	return a.decide(&cobra.Command{
		Use:   "cancel TARGET... | --all",
		Short: "Stop pending targets, and end the workers of running ones",
		Long: `Stop pending and running targets. It returns when their workers have ended; an
unreachable host ends its own when it is back. Retry undoes it.`,
		Example: "  drover-fleet cancel cobra\n  drover-fleet cancel --all",
	}, Fleet[S].Cancel)
}

func (a *fleetApp[S]) integrate() *cobra.Command {
	var names app.Names
	var force, push bool
	command := &cobra.Command{
		Use:     "integrate [TARGET...]",
		Short:   "Commit published results here, also those that --no-integrate withheld",
		Example: "  drover-fleet integrate --push\n  drover-fleet integrate cobra --force",
		RunE: a.inFleet(func(ctx context.Context, _ *local.Queue, fleet Fleet[S], args []string) error {
			summary, err := fleet.Integrate(ctx, a.naming(names, args), force, push)
			if err = a.print(summary, err); err != nil || summary.Unintegrated == 0 {
				return err
			}
			return exitWith(model.ExitUnfinished)
		}),
	}
	a.addMethodFlag(command, &names.Method, "only runs of the method with this `NAME`")
	command.Flags().BoolVar(&force, "force", false, "replace results that a person has edited and committed")
	addPushFlag(command, &push)
	return command
}
