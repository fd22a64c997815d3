package turn

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// maxDeaths is how often a program may be killed before its run waits for a retry.
const maxDeaths = 3

// Program is a program of the method, run as a recorded launch.
type Program struct {
	Folder Folder
	Argv   []string
	Inputs map[string]string
	// Profile says which withheld variables the program may see.
	Profile model.ProfileSettings
	Vars    []string
}

// Exit is what a program left.
type Exit struct {
	Code           int
	Stdout, Stderr string
}

// Execute runs or replays a program until it ends by its own exit. What one
// that was cut short has printed is never returned. Its errors are those of Take.
func (r *Runner) Execute(ctx context.Context, p Program) (Exit, error) {
	deaths := 0
	disk := newDiskGuard()
	for try := 1; ; try++ {
		l := p.Folder.launch(1, try)
		record, err := r.run(ctx, launchSpec{
			folder: p.Folder, launch: l, label: launch.Label{Role: "run"}, inputs: p.Inputs, vars: p.Vars,
			stdoutData: MaxFile, stderrData: MaxFile, disk: disk,
			invoke: func(request harness.Request) (harness.Invocation, error) {
				request.Profile = p.Profile
				return harness.Program(p.Argv, request)
			},
		})
		if err != nil {
			return Exit{}, err
		}
		next := afterProgram(p.Argv[0], record, r.Grant, discarded(l))
		slog.Debug("program ended", "launch", l, "end", record.Settlement.End, "next", next.action)
		switch next.action {
		case accept:
			return readExit(p.Argv[0], l, record.Settlement.ExitCode)
		case halt:
			return Exit{}, next.halt
		case fail:
			deaths++
			if deaths == maxDeaths {
				signal := fatalSignal(record.Settlement)
				return Exit{}, model.Haltf(model.AttemptsSpent,
					"%s died %d times, last of signal %d (%v); it crashes, or memory is short. Its errors are in %s",
					p.Argv[0], deaths, signal, signal, l.Stderr())
			}
		case relaunch, backOff:
		}
	}
}

func readExit(program string, l launch.Launch, code int) (Exit, error) {
	stdout, err := readLog(l.Stdout(), "the output of "+program)
	if err != nil {
		return Exit{}, err
	}
	stderr, err := readLog(l.Stderr(), "the error output of "+program)
	if err != nil {
		return Exit{}, err
	}
	return Exit{Code: code, Stdout: stdout, Stderr: stderr}, nil
}

func exitedByItself(s launch.Settlement) bool {
	return s.End == launch.Exited && !s.DiskFull && fatalSignal(s) == 0
}

// relayedSignals are those that an exit with 128+n is taken to report, as a
// shell does of its child. The others are left out because programs choose
// their codes for other things: Git 129 for bad usage, a pipeline 141 for `head`.
var relayedSignals = []syscall.Signal{
	syscall.SIGINT, syscall.SIGQUIT, syscall.SIGILL, syscall.SIGABRT, syscall.SIGBUS, syscall.SIGFPE,
	syscall.SIGKILL, syscall.SIGSEGV, syscall.SIGTERM, syscall.SIGXCPU, syscall.SIGXFSZ,
}

// fatalSignal is the signal that ended a program, or the program that it wraps; or 0.
func fatalSignal(s launch.Settlement) syscall.Signal {
	signal := syscall.Signal(s.ExitCode - 128)
	if s.Signaled || slices.Contains(relayedSignals, signal) {
		return signal
	}
	return 0
}

// Discard has the folder's program run again after the operator's next retry.
// Until then its exit is replayed.
func (f Folder) Discard() error {
	traces, err := f.Traces()
	if err != nil {
		return fmt.Errorf("find the program to discard: %w", err)
	}
	for _, trace := range traces {
		if err := durable.Mark(discardMark(trace.Launch)); err != nil {
			return fmt.Errorf("discard a program's exit: %w", err)
		}
	}
	return nil
}

func discardMark(l launch.Launch) string { return filepath.Join(string(l), "discarded") }

func discarded(l launch.Launch) bool { return durable.Exists(discardMark(l)) }

func readLog(path, name string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("read %s: %w", name, err)
	}
	defer file.Close()
	return readLimited(file, name)
}
