package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/drover-cli/drover/internal/sys/host"
)

// stopSignals ask a command to stop. They are chosen before any is caught, which would hide that nohup ignores SIGHUP.
var stopSignals = func() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	}
	return []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}
}()

// interrupts turns signals into the two stages of stopping.
type interrupts struct {
	// drain is closed by the first signal.
	drain chan struct{}
	// ctx is ended by the second signal, or by leave.
	ctx   context.Context
	leave context.CancelFunc

	signals chan os.Signal
}

func (a *commandLine) catchInterrupts(ctx context.Context) *interrupts {
	i := &interrupts{drain: make(chan struct{}), signals: make(chan os.Signal, 2)}
	i.ctx, i.leave = context.WithCancel(ctx)
	signal.Notify(i.signals, stopSignals...)
	// A closed terminal or pipe costs the progress lines, not the batch.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		if i.awaitSignal() {
			close(i.drain)
		}
		if i.awaitSignal() {
			i.leave()
		}
	}()
	return i
}

func (i *interrupts) awaitSignal() bool {
	select {
	case received := <-i.signals:
		if received == syscall.SIGTERM {
			host.NoteTermination()
		}
		return true
	case <-i.ctx.Done():
		return false
	}
}

// release stops catching signals.
func (i *interrupts) release() {
	signal.Stop(i.signals)
	i.leave()
}

// onDrain calls react at the first signal, unless forget has been called before.
func (i *interrupts) onDrain(react func()) (forget func()) {
	forgotten := make(chan struct{})
	go func() {
		select {
		case <-i.drain:
			react()
		case <-forgotten:
		}
	}()
	return func() { close(forgotten) }
}
