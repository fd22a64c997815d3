package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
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
	names.Targets = append(names.Targets, targets...)
	names.Dir = a.path(".")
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
	settings.Workers = f.overrides.Workers
	settings.Timeout = f.overrides.Timeout
	settings.Stage = stage
	return settings
}

func (a *commandLine) resumeCommand() *cobra.Command {
	var f resumeFlags
	command := &cobra.Command{
		Use:   "resume [--target TARGET]...",
		Short: "Collect what has finished, and go on with all that is pending",
		Long: `Reconcile the records with what is really running, then work on every pending
target, or on those named. Each keeps its recorded run, method and profile. Resume
acknowledges nothing and grants no attempts. What is left of a cap still binds.
` + a.either(
			"Without --target it also waits for the sessions that were interrupted or still run.",
			"It clears a failure's pause, and commits the results in this clone."),
		Example: a.examples("resume", "resume --target cobra --max-cost 5"),
		RunE: a.withBackend(func(ctx context.Context, backend app.Backend, args []string) error {
			return a.resume(ctx, backend, &f, args, "")
		}),
	}
	a.addResumeFlags(command, &f)
	a.addInvocationFlags(command, &f.control)
	return command
}

func (a *commandLine) resume(
	ctx context.Context, backend app.Backend, f *resumeFlags, args []string, stage app.Stage,
) error {
	interrupts := a.catchInterrupts(ctx)
	defer interrupts.release()
	names := a.naming(f.names, args)
	settings := f.settings(stage)
	invocation, err := backend.Resume(interrupts.ctx, names, settings)
	if err != nil {
		return err
	}
	if stage != "" || a.isFleet() {
		return a.work(interrupts, invocation, stage, f.control.detach)
	}
	sessions := session.In(backend.State())
	defer sessions.Close()
	sessions.Note = a.noteOne
	narrowed := len(names.Targets) > 0 || names.Method != ""
	terms := settings.Terms
	if narrowed {
		// The caps were named for those targets alone.
		terms = model.Terms{WaitUntil: terms.WaitUntil}
	}
	roots, err := sessions.RecoverUnder(ctx, terms)
	othersLeft := err != nil
	if othersLeft {
		a.note("some sessions could not be recovered: %v", err)
	}
	if narrowed || f.control.detach || len(roots) == 0 && !othersLeft {
		return a.work(interrupts, invocation, stage, f.control.detach)
	}
	return a.workAndAwait(interrupts, invocation, sessions, roots, othersLeft)
}

// workAndAwait is work, and then waits for the given sessions, which count toward the exit code.
// othersLeft says that there are more, which could not be taken up.
func (a *commandLine) workAndAwait(
	i *interrupts, invocation app.Invocation, sessions *session.Registry, ids []string, othersLeft bool,
) error {
	a.notes(invocation.Notes())
	summary, runErr := a.runInvocation(i, invocation, "", nil)
	// Sessions need no controller, so another may start meanwhile.
	invocation.Close()
	if summary.Targets == nil {
		return runErr
	}
	waiting, stop := context.WithCancel(i.ctx)
	defer stop()
	forget := i.onDrain(stop)
	defer forget()
	if runErr != nil {
		stop()
	}
	a.note("waiting for the sessions outside analyses; they go on if this is interrupted")
	stopNoting := a.noteHolds(waiting, sessions)
	roots, awaitErr := sessions.AwaitAll(waiting, ids)
	stopNoting()
	printErr := a.printWithSessions(summary, roots)
	if err := errors.Join(runErr, awaitErr, printErr); err != nil {
		return err
	}
	if othersLeft {
		return exitWith(model.ExitUnfinished)
	}
	summary.Counts = sessionCounts(summary.Counts, roots)
	return exitWith(summary.ExitCode())
}
