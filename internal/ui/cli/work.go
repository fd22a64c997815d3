package cli

import (
	"context"
	"errors"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/ui/tui"
)

const drainNote = "letting the runs at work finish; interrupt again to leave them going and exit"

// work runs or detaches an invocation, prints its summary and returns its exit code.
func (a *commandLine) work(i *interrupts, invocation app.Invocation, stage app.Stage, detach bool) error {
	defer invocation.Close()
	a.notes(invocation.Notes())
	if detach {
		return a.detach(i.ctx, invocation)
	}
	summary, runErr := a.runInvocation(i, invocation, stage, nil)
	if summary.Targets == nil {
		return runErr
	}
	printErr := a.printSummary(summary)
	if err := errors.Join(runErr, printErr); err != nil {
		return err
	}
	if stage == app.Preparing {
		return exitWith(stageCode(summary))
	}
	return exitWith(summary.ExitCode())
}

// runInvocation runs an invocation while showing its progress. also, if not nil, sees every event.
func (a *commandLine) runInvocation(
	i *interrupts, invocation app.Invocation, stage app.Stage, also func(app.Event),
) (model.Summary, error) {
	lasting := context.WithoutCancel(i.ctx)
	progress := tui.NewProgress(a.stderr, func() (model.Summary, error) { return invocation.Progress(lasting) })
	a.progress.Store(progress)
	forget := i.onDrain(func() {
		switch stage {
		case app.Preparing:
			i.leave()
		case app.Running:
			// The invocation cancels its runs, so there is nothing to wait for.
		default:
			progress.Note(a.either("", "pausing the fleet and ") + drainNote)
		}
	})
	runErr := invocation.Run(i.ctx, i.drain, func(event app.Event) {
		progress.Event(event)
		if also != nil {
			also(event)
		}
	})
	forget()
	progress.Close()
	summary, summaryErr := invocation.Summary(lasting)
	return summary, errors.Join(runErr, summaryErr)
}

// show reports an event on whichever display is current.
func (a *commandLine) show(event app.Event) { a.progress.Load().Event(event) }

func (a *commandLine) detach(ctx context.Context, invocation app.Invocation) error {
	summary, err := invocation.Status(ctx)
	if err != nil {
		return err
	}
	log, err := invocation.Detach()
	if err != nil {
		return err
	}
	a.note("%s in the background; the log is %s", a.either("working", "committing the results"), log)
	return a.printSummary(summary)
}

// takeOver is the process that a detached invocation goes on in.
func (a *commandLine) takeOver(ctx context.Context) error {
	interrupts := a.catchInterrupts(ctx)
	defer interrupts.release()
	options := a.options()
	options.Detached = true
	backend, err := a.open(ctx, options)
	if err != nil {
		return err
	}
	defer backend.Close()
	invocation, err := backend.TakeOver(interrupts.ctx, a.stdin)
	if err != nil {
		return err
	}
	return a.work(interrupts, invocation, "", false)
}

func (a *commandLine) printSummary(summary model.Summary) error {
	summary.Program = a.program()
	if a.json {
		a.printed = true
		return summary.WriteJSON(a.stdout)
	}
	return tui.WriteSummary(a.stdout, summary, tui.Brief)
}
