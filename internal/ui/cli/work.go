package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/ui/tui"
)

// interrupts turns signals into the two stages of stopping.
type interrupts struct {
	// drain is closed by the first signal, and ctx ended by the second.
	drain   chan struct{}
	ctx     context.Context
	leave   context.CancelFunc
	release func()
}

func (a *commandLine) catchInterrupts(ctx context.Context) *interrupts {
	signals, released := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	// A closed terminal or pipe costs the progress lines, not the batch.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	i := &interrupts{drain: make(chan struct{})}
	i.ctx, i.leave = context.WithCancel(ctx)
	i.release = func() { signal.Stop(signals); close(released); i.leave() }
	go func() {
		for _, stage := range []func(){func() { close(i.drain) }, i.leave} {
			select {
			case <-signals:
				stage()
			case <-released:
				return
			}
		}
	}()
	return i
}

// work runs a controller's shift, prints its summary and returns its exit code.
func (a *commandLine) work(i *interrupts, q *local.Queue, controller *local.Controller, detach bool) error {
	defer controller.Close()
	a.notes(controller.Notes)
	if detach {
		return a.detach(i.ctx, q, controller)
	}
	summary, err := a.runShift(i, controller, nil)
	if summary.Targets != nil {
		err = errors.Join(err, a.printSummary(summary))
	}
	switch {
	case err != nil:
		return err
	case controller.Settings.Stage == app.Preparing:
		return exitWith(stageCode(summary))
	}
	return exitWith(summary.ExitCode())
}

// runShift runs a controller while showing its progress. also, if not nil, sees every event.
func (a *commandLine) runShift(i *interrupts, controller *local.Controller, also func(app.Event)) (model.Summary, error) {
	lasting := context.WithoutCancel(i.ctx)
	progress := tui.NewProgress(a.stderr, func() (model.Summary, error) { return controller.InvocationStatus(lasting) })
	a.progress = progress
	over := make(chan struct{})
	go func() {
		select {
		case <-over:
		case <-i.drain:
			switch controller.Settings.Stage {
			case app.Preparing:
				i.leave()
			case app.Running:
			default:
				progress.Note("letting the runs at work finish; interrupt again to leave them going and exit")
			}
		}
	}()
	err := controller.Run(i.ctx, i.drain, func(event app.Event) {
		progress.Event(event)
		if also != nil {
			also(event)
		}
	})
	close(over)
	progress.Close()
	summary, summaryErr := controller.Summary(lasting)
	return summary, errors.Join(err, summaryErr)
}

func (a *commandLine) detach(ctx context.Context, q *local.Queue, controller *local.Controller) error {
	summary, err := controller.Status(ctx)
	if err == nil {
		err = controller.Detach()
	}
	if err != nil {
		return err
	}
	a.note("working in the background; the log is %s", q.LogPath())
	return a.printSummary(summary)
}

// takeOver is the detached controller.
func (a *commandLine) takeOver(ctx context.Context) error {
	lock := lease.Inherit(3)
	interrupts := a.catchInterrupts(ctx)
	defer interrupts.release()
	q, err := local.Open(ctx, ".")
	if err != nil {
		return err
	}
	defer q.Close()
	controller, err := q.TakeOver(ctx, lock, a.stdin)
	if err != nil {
		return err
	}
	return a.work(interrupts, q, controller, false)
}

func (a *commandLine) printSummary(summary model.Summary) error {
	summary.Directory = a.elsewhere()
	if a.json {
		a.printed = true
		return summary.WriteJSON(a.stdout)
	}
	return tui.WriteSummary(a.stdout, summary, tui.Brief)
}
