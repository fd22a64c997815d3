package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
)

func (a *commandLine) prepareCommand() *cobra.Command {
	var f intakeFlags
	var from string
	command := &cobra.Command{
		Use:     "prepare TARGET...",
		Short:   "Record targets and make their worktrees, and run nothing",
		Example: `  drover prepare github.com/spf13/cobra --method review`,
		RunE: a.withBackend(func(ctx context.Context, backend app.Backend, args []string) error {
			if err := a.readTargets(backend.Workspace().Root, &f, args, from); err != nil {
				return err
			}
			interrupts := a.catchInterrupts(ctx)
			defer interrupts.release()
			invocation, err := backend.Start(ctx, f.Intake, app.Settings{Stage: app.Preparing})
			if err != nil {
				return err
			}
			return a.work(interrupts, invocation, app.Preparing, false)
		}),
	}
	a.addIntakeFlags(command, &f)
	addFromFlag(command, &from)
	return command
}

func (a *commandLine) runCommand() *cobra.Command {
	var f resumeFlags
	command := &cobra.Command{
		Use:     "run [TARGET...]",
		Short:   "Run recorded targets up to their publication, and commit nothing",
		Long:    "Run recorded targets up to their publication, and commit nothing. An interrupt cancels them.",
		Example: `  drover run github.com/spf13/cobra`,
		RunE: a.withBackend(func(ctx context.Context, backend app.Backend, args []string) error {
			return a.resume(ctx, backend, &f, args, app.Running)
		}),
	}
	a.addResumeFlags(command, &f)
	return command
}

func (a *commandLine) integrateCommand() *cobra.Command {
	var names app.Names
	var force bool
	command := &cobra.Command{
		Use:     "integrate [TARGET...]",
		Short:   "Commit results that are published and not yet on their branch",
		Example: a.examples("integrate", "integrate cobra"),
		RunE: a.withBackend(func(ctx context.Context, backend app.Backend, args []string) error {
			summary, err := backend.Integrate(ctx, a.naming(names, args), force)
			if err != nil {
				return err
			}
			if err := a.printSummary(summary); err != nil {
				return err
			}
			if summary.Unintegrated > 0 {
				return exitWith(model.ExitUnfinished)
			}
			return nil
		}),
	}
	a.addNameFlags(command, &names, model.Published)
	command.Flags().BoolVar(&force, "force", false, "replace a result that was edited by hand and committed")
	a.addPushFlag(command)
	return command
}
