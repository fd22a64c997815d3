package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/logfile"
	"github.com/drover-cli/drover/internal/ui/tui"
)

// followRole is the hidden command of a detached working command.
const followRole = "__follow"

func (a *fleetApp[S]) worker() *cobra.Command {
	jobs := app.DefaultJobs
	command := &cobra.Command{
		Use:   "worker",
		Short: "Make this clone a host of the fleet",
		Long: `Take targets while this host has a free slot, and run them with the drover on PATH.
A first interrupt takes no more and lets the runs at work finish. A second leaves
them going, and the next worker in this clone adopts them.`,
		Example: "  drover-fleet worker --address temporal.example.com:7233 --jobs 8",
		Args:    noArguments(),
		RunE: a.inFleet(func(ctx context.Context, _ *local.Queue, fleet Fleet[S], _ []string) error {
			i := a.catchInterrupts(ctx)
			defer i.release()
			defer a.explainDrain(i, "letting the runs at work finish; interrupt again to leave them going and exit")()
			if err := fleet.Work(i.ctx, i.drain, jobs); err != nil || !a.json {
				return err
			}
			return a.printJSON(struct {
				Drained bool `json:"drained"`
			}{i.ctx.Err() == nil})
		}),
	}
	command.Flags().VarP(positive(&jobs, fmt.Sprint(jobs)), "jobs", "j", "most runs at once on this host")
	return command
}

func (a *fleetApp[S]) explainDrain(i *interrupts, text string) (over func()) {
	ended := make(chan struct{})
	go func() {
		select {
		case <-i.drain:
			a.display.Load().Note(text)
		case <-ended:
		}
	}()
	return func() { close(ended) }
}

func addPushFlag(command *cobra.Command, push *bool) {
	command.Flags().BoolVar(push, "push", false, "at the end, push this clone's branch to origin")
}

// addShiftFlags fits the flags that a working command shares with drover's to a fleet.
func addShiftFlags(command *cobra.Command, push *bool) {
	addPushFlag(command, push)
	jobs := command.Flags().Lookup("jobs")
	jobs.Usage, jobs.DefValue = "most runs at once in the whole fleet", "as many as the hosts take"
}

// submitting completes a command whose targets read fills in.
func (a *fleetApp[S]) submitting(command *cobra.Command, f *analysisFlags, read func(*local.Queue, []string) error) *cobra.Command {
	var push bool
	a.addAnalysisFlags(command, f)
	addShiftFlags(command, &push)
	command.RunE = a.inFleet(func(ctx context.Context, q *local.Queue, fleet Fleet[S], args []string) error {
		if err := read(q, args); err != nil {
			return err
		}
		if f.dryRun {
			return a.print(fleet.Preview(ctx, f.intake.Intake, f.control.settings(), f.checkSources))
		}
		if f.checkSources {
			return errors.New("--check-remote goes with --dry-run; a real run always checks")
		}
		i := a.catchInterrupts(ctx)
		defer i.release()
		shift, err := fleet.Submit(i.ctx, f.intake.Intake, f.control.settings())
		if err != nil {
			return err
		}
		ending := a.work(i, shift, f.control.detach, push)
		if f.turns != "" {
			if err := f.intake.LastAttempts.Update(a.path(f.turns), shift.Summary()); err != nil {
				return err
			}
		}
		return ending
	})
	return command
}

func (a *fleetApp[S]) batch() *cobra.Command {
	var f analysisFlags
	command := a.submitting(&cobra.Command{
		Use:   "batch FILE",
		Short: "Have the fleet analyse every target in a list, and commit the results here",
		Long: `Take the same lists and flags as drover batch, and run the targets on the fleet's
hosts. The method must be on origin, and targets must be URLs. Killing this command
loses nothing: the hosts go on, and typing it again collects their results. An
interrupt pauses the fleet.`,
		Example: "  drover-fleet batch repos.csv --address temporal.example.com:7233 --max-cost 500 --push",
		Args:    needs("one list file, or - for stdin", 1, 1),
	}, &f, func(q *local.Queue, args []string) (err error) {
		if err = a.readTargets(q, &f.intake, nil, args[0]); err == nil && f.turns != "" {
			f.intake.LastAttempts, err = app.ReadLastAttempts(a.path(f.turns))
		}
		return err
	})
	command.Flags().StringVar(&f.turns, "turns", "", "note the targets that left no result in `FILE`, and put those in it last")
	command.MarkFlagsMutuallyExclusive("turns", "detach")
	return command
}

func (a *fleetApp[S]) analyse() *cobra.Command {
	var f analysisFlags
	return a.submitting(&cobra.Command{
		Use: "analyse TARGET...", Aliases: []string{"analyze"},
		Short:   "Have the fleet analyse the targets named, as batch does",
		Example: "  drover-fleet analyse github.com/spf13/cobra github.com/spf13/pflag",
		Args:    needs("one or more targets", 1, -1),
	}, &f, func(q *local.Queue, args []string) error { return a.readTargets(q, &f.intake, args, "") })
}

func (a *fleetApp[S]) resume() *cobra.Command {
	var f resumeFlags
	var push bool
	command := &cobra.Command{
		Use:   "resume [--target TARGET]...",
		Short: "Commit what the fleet has published, and have it go on with all that is pending",
		Long: `Clear a failure's pause, work on every pending target or on those named, and commit
the results in this clone. Resume acknowledges nothing and grants no attempts.`,
		Example: "  drover-fleet resume --max-cost 100 --push",
		RunE: a.inFleet(func(ctx context.Context, _ *local.Queue, fleet Fleet[S], args []string) error {
			i := a.catchInterrupts(ctx)
			defer i.release()
			shift, err := fleet.Resume(i.ctx, a.naming(f.names, args), f.settings(""))
			if err != nil {
				return err
			}
			return a.work(i, shift, f.control.detach, push)
		}),
	}
	a.addResumeFlags(command, &f)
	addDetachFlag(command, &f.control)
	addShiftFlags(command, &push)
	return command
}

func (a *fleetApp[S]) follow() *cobra.Command {
	var push bool
	command := &cobra.Command{
		Use: followRole, Hidden: true,
		RunE: a.inFleet(func(ctx context.Context, _ *local.Queue, fleet Fleet[S], _ []string) error {
			i := a.catchInterrupts(ctx)
			defer i.release()
			defer logfile.Bound(os.Stderr)()
			shift, err := fleet.TakeOver(i.ctx, a.stdin)
			if err != nil {
				return err
			}
			return a.work(i, shift, false, push)
		}),
	}
	addPushFlag(command, &push)
	return command
}

// work follows a shift, prints its summary and returns its exit code.
func (a *fleetApp[S]) work(i *interrupts, shift Shift, detach, push bool) error {
	if detach {
		log, err := shift.Detach(followRole, fmt.Sprint("--push=", push))
		if err == nil {
			a.note("committing the results in the background; the log is %s", log)
		}
		return a.print(shift.Summary(), err)
	}
	defer a.explainDrain(i, "pausing the fleet and letting the runs at work finish; interrupt again to leave them going and exit")()
	a.display.Store(tui.NewProgress(a.stderr, func() (model.Summary, error) { return shift.Summary(), nil }))
	err := shift.Run(i.ctx, i.drain)
	a.display.Load().Close()
	if err == nil && i.ctx.Err() == nil {
		err = shift.Tidy(i.ctx, push)
	}
	summary, checkErr := shift.Ending(context.WithoutCancel(i.ctx))
	if err = errors.Join(err, a.print(summary, checkErr)); err != nil {
		return err
	}
	return exitWith(summary.ExitCode())
}

func (a *fleetApp[S]) print(summary model.Summary, err error) error {
	if err != nil {
		return err
	}
	return a.printSummary(a.spoken(summary))
}
