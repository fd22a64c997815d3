package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
)

// addNameFlags lets a command that names recorded targets choose among their methods, and completes the names.
func (a *commandLine) addNameFlags(command *cobra.Command, names *app.Names, completed ...model.Status) {
	a.addMethodFlag(command, &names.Method, "only runs of the method with this `NAME`")
	command.ValidArgsFunction = a.completeTargets(completed...)
}

// naming returns names with the given targets added.
func (a *commandLine) naming(names app.Names, targets []string) app.Names {
	names.Targets, names.Dir = append(names.Targets, targets...), a.path(".")
	return names
}

// resumeFlags are those of resume and run.
type resumeFlags struct {
	names   app.Names
	control controlFlags
	// overrides has the Workers and Timeout that replace the recorded ones.
	overrides app.Settings
}

func (a *commandLine) addResumeFlags(command *cobra.Command, f *resumeFlags) {
	command.Flags().StringArrayVar(&f.names.Targets, "target", nil, "work only on this `TARGET`; may be repeated")
	_ = command.RegisterFlagCompletionFunc("target", a.completeTargets(model.Pending, model.Running))
	a.addNameFlags(command, &f.names, model.Pending, model.Running)
	addControlFlags(command, &f.control)
	command.Flags().Lookup("jobs").DefValue = "as last time"
	command.Flags().Var(positive(&f.overrides.Workers, "as recorded"), "workers", "most workers that one run has at once")
	command.Flags().Var(duration(&f.overrides.Timeout, "as recorded"), "timeout", "longest time for one launch")
}

func (f *resumeFlags) settings(stage app.Stage) app.Settings {
	settings := f.control.settings()
	settings.Workers, settings.Timeout, settings.Stage = f.overrides.Workers, f.overrides.Timeout, stage
	return settings
}

func (a *commandLine) resume(ctx context.Context, q *local.Queue, f *resumeFlags, args []string, stage app.Stage) error {
	interrupts := a.catchInterrupts(ctx)
	defer interrupts.release()
	controller, err := q.Resume(ctx, a.naming(f.names, args), f.settings(stage))
	if err != nil {
		return err
	}
	if stage != "" {
		return a.work(interrupts, q, controller, false)
	}
	sessions := session.In(q.State)
	defer sessions.Close()
	roots, err := sessions.RecoverUnder(ctx, controller.Settings.Terms)
	if err != nil {
		a.note("some sessions could not be recovered: %v", err)
	}
	if len(roots) == 0 && err == nil || f.control.detach || len(f.names.Targets)+len(args) > 0 || f.names.Method != "" {
		return a.work(interrupts, q, controller, f.control.detach)
	}
	return a.workAndAwait(interrupts, controller, sessions, roots, err != nil)
}

// workAndAwait is work, and then waits for the given sessions, which count toward the exit code.
// othersLeft says that there are more, which could not be taken up.
func (a *commandLine) workAndAwait(i *interrupts, controller *local.Controller, sessions *session.Registry, ids []string, othersLeft bool) error {
	a.notes(controller.Notes)
	summary, shiftErr := a.runShift(i, controller, nil)
	// Sessions need no controller, so another may start meanwhile.
	controller.Close()
	if summary.Targets == nil {
		return shiftErr
	}
	waiting, stop := context.WithCancel(i.ctx)
	defer stop()
	go func() {
		select {
		case <-i.drain:
			stop()
		case <-waiting.Done():
		}
	}()
	if shiftErr != nil {
		stop()
	}
	a.note("waiting for the sessions outside analyses; they go on if this is interrupted")
	roots, err := sessions.AwaitAll(waiting, ids)
	if err := errors.Join(shiftErr, err, a.printWithSessions(summary, roots)); err != nil {
		return err
	}
	if othersLeft {
		return exitWith(model.ExitUnfinished)
	}
	summary.Counts = sessionCounts(summary.Counts, roots)
	return exitWith(summary.ExitCode())
}

func (a *commandLine) resumeCommand() *cobra.Command {
	var f resumeFlags
	command := &cobra.Command{
		Use:   "resume [--target TARGET]...",
		Short: "Collect what has finished, and go on with all that is pending",
		Long: `Reconcile the records with what is really running, then work on every pending
target, or on those named. Each keeps its recorded run, method and profile. Resume
acknowledges nothing and grants no attempts. Caps are per command: give them again.
Without --target it also waits for the sessions that were interrupted or still run.`,
		Example: `  drover resume
  drover resume --target cobra --max-cost 5`,
		RunE: a.inQueue(func(ctx context.Context, q *local.Queue, args []string) error { return a.resume(ctx, q, &f, args, "") }),
	}
	a.addResumeFlags(command, &f)
	addDetachFlag(command, &f.control)
	return command
}
