package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
)

func (a *commandLine) workerCommand() *cobra.Command {
	host := app.HostOptions{Jobs: app.DefaultJobs}
	command := &cobra.Command{
		Use:   "worker",
		Short: "Make this clone a host of the fleet",
		Long: `Take targets while this host has a free slot, and run them with the drover on PATH.
A first interrupt takes no more and lets the runs at work finish. A second leaves
them going, and the next worker in this clone adopts them.`,
		Example: a.examples("worker --address temporal.example.com:7233 --jobs 8"),
		Args:    noArguments(),
		RunE: opening(a, a.openFleet, func(ctx context.Context, fleet app.Fleet, _ []string) error {
			i := a.catchInterrupts(ctx)
			defer i.release()
			forget := i.onDrain(func() { a.show(app.Event{Note: drainNote}) })
			defer forget()
			if err := fleet.Work(i.ctx, i.drain, host); err != nil {
				return err
			}
			if !a.json {
				return nil
			}
			return a.printJSON(struct {
				Drained bool `json:"drained"`
			}{i.ctx.Err() == nil})
		}),
	}
	command.Flags().VarP(positive(&host.Jobs, fmt.Sprint(host.Jobs)), "jobs", "j", "most runs at once on this host")
	command.Flags().BoolVar(&host.ShareAnswers, "share-answers", false,
		"push this host's answers, drafts included, to origin, so that other hosts reuse them")
	return command
}
