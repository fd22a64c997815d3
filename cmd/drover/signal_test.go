package main

import (
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// rigTerminal is drover in the foreground of a real terminal, whose screen goes to the file "screen".
type rigTerminal struct {
	*rig
	keyboard *os.File
	exited   chan int
}

func (r *rig) inTerminal(args ...string) *rigTerminal {
	command := r.Command(args...)
	command.Env = append(command.Env, "TERM=xterm-256color")
	keyboard, err := pty.StartWithSize(command, &pty.Winsize{Rows: 30, Cols: 120})
	r.must(err)
	screen, err := os.Create(r.Path("screen"))
	r.must(err)
	terminal := &rigTerminal{rig: r, keyboard: keyboard, exited: make(chan int, 1)}
	go func() {
		_, _ = io.Copy(screen, keyboard)
		_, _, _ = command.Wait(), screen.Close(), keyboard.Close()
		terminal.exited <- command.ProcessState.ExitCode()
	}()
	return terminal
}

func (t *rigTerminal) ctrlC() {
	_, err := t.keyboard.WriteString("\x03")
	t.must(err)
}

func (t *rigTerminal) exits(want int) {
	t.T.Helper()
	t.Await("drover to exit", func() bool { return len(t.exited) > 0 })
	if code := <-t.exited; code != want {
		t.T.Fatalf("drover exited with %d, want %d:\n%s", code, want, t.Read("screen"))
	}
}

func (r *rig) awaitDrain() {
	r.T.Helper()
	r.Await("the drain", func() bool { return r.Status().Paused == "interrupted by a signal" })
}

// terminalAt starts a batch of two with one slot, and returns when the first is in a phase.
func terminalAt(t *testing.T, phase string) *rigTerminal {
	r := newRig(t, rigOneStep, rigInstall)
	r.hold(phase)
	terminal := r.inTerminal("analyse", "--jobs", "1", r.remote("a"), r.folders("b")[0])
	r.Await(phase, func() bool {
		return strings.Contains(r.Read("journal"), "start a "+phase) || phase == "clone" && r.Read("connections") != ""
	})
	return terminal
}

// The terminal's signal reaches the controller alone.
func TestSignalFromATerminalDrains(t *testing.T) {
	t.Parallel()
	for _, phase := range []string{"install", "clone", "draft"} {
		t.Run(phase, func(t *testing.T) {
			t.Parallel()
			r := terminalAt(t, phase)
			r.ctrlC()
			r.awaitDrain()
			r.release(phase)
			r.exits(3)
			r.wantText(r.Read("screen"), "interrupt again", "drover resume")
			r.wantStatuses(r.Status(), "integrated", "pending")
			r.wantStarts("a install", "a draft")
			if clones := r.Lines("connections"); len(clones) != 1 {
				t.Errorf("the clone was disturbed: %q", clones)
			}
			r.Run("resume").Exits(0)
			r.wantSound(2)
		})
	}
}

func TestSignalTwiceLeavesTheRunGoing(t *testing.T) {
	t.Parallel()
	for _, phase := range []string{"clone", "draft"} {
		t.Run(phase, func(t *testing.T) {
			t.Parallel()
			r := terminalAt(t, phase)
			r.ctrlC()
			r.awaitDrain()
			r.ctrlC()
			r.exits(3)
			r.wantStatuses(r.Status(), "running", "pending")
			r.release(phase)
			r.awaitQuiet()
			r.wantStatuses(r.Status(), "published", "pending")
			r.Run("resume").Exits(0)
			r.wantStarts("a install", "a draft", "b install", "b draft")
			r.wantSound(2)
		})
	}
}

func TestSignalTwiceCancelsPreparation(t *testing.T) {
	t.Parallel()
	r := terminalAt(t, "install")
	r.ctrlC()
	r.awaitDrain()
	r.ctrlC()
	r.exits(3)
	r.awaitQuiet()
	r.wantStatuses(r.Status(), "pending/interrupted", "pending")
	r.release("install")
	r.Run("resume").Exits(0)
	r.wantStarts("a install", "a install", "a draft", "b install", "b draft")
	r.wantSound(2)
}

func TestSignalToTheGroupDrains(t *testing.T) {
	t.Parallel()
	// If the tests run under nohup, drover would too, unless this process handles the signal.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	for _, sent := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(sent.String(), func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigTwoSteps, "")
			r.hold("draft")
			controller := r.analyse(1, "a", "b")
			r.awaitStarts(1)
			r.must(syscall.Kill(-controller.Process.Pid, sent))
			r.awaitDrain()
			r.release("draft")
			r.wantStatuses(controller.Finish().Exits(3).Summary(), "integrated", "pending")
			r.wantStarts("a draft", "a review")
		})
	}
}

func TestSignalCancelsALowLevelCommand(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, rigInstall)
	r.hold("install", "draft")
	prepare := []string{"prepare", r.folders("a")[0]}
	terminal := r.inTerminal(prepare...)
	r.awaitStarts(1)
	terminal.ctrlC()
	terminal.exits(3)
	r.awaitQuiet()

	r.release("install")
	r.Run(prepare...).Exits(0)
	terminal = r.inTerminal("run")
	r.awaitStarts(3)
	terminal.ctrlC()
	terminal.exits(2)
	r.awaitQuiet()
	r.wantStatuses(r.Status(), "stopped/cancelled")
	r.wantStarts("a install", "a install", "a draft")
}

func TestSignalOfAClosedTerminalSparesADetachedBatch(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.hold("a")
	// When the terminal's leader exits, the kernel hangs up on what is left in its foreground.
	r.inTerminal(append([]string{"analyse", "--detach", "--jobs", "1"}, r.folders("a", "b")...)...).exits(0)
	r.wantText(r.Read("screen"), "controller.log")
	r.awaitStarts(1)
	r.wantText(r.Run("resume").Exits(1).Stderr, "another drover")
	r.Run("add", r.folders("c")[0]).Exits(0)
	r.release("a")
	r.awaitQuiet()
	r.wantSound(3)
}

func TestSignalDrainsADetachedController(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.hold("a")
	r.Run(append([]string{"analyse", "--detach", "--jobs", "1"}, r.folders("a", "b")...)...).Exits(0)
	r.awaitStarts(1)
	r.must(syscall.Kill(r.Processes(app.DetachedRole)[0], syscall.SIGTERM))
	r.awaitDrain()
	r.release("a")
	r.awaitQuiet()
	r.wantStatuses(r.Status(), "integrated", "pending")
}

// A deadline ends every descendant, also when nothing above the keeper is alive.
func TestSignalIgnoredByADescendantDoesNotSaveIt(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.Write("hook", `if [ $name = a ]; then
	setsid sh -c 'trap "" TERM; echo $$ >"$SANDBOX/stubborn"; exec sleep 600' &
elif kill -0 "$(cat "$SANDBOX/stubborn")"; then
	echo yes >"$SANDBOX/overlapped"
fi`)
	r.hold("a")
	controller := r.Start(append([]string{"analyse", "--jobs", "1", "--timeout", "3s"}, r.folders("a", "b")...)...)
	r.AwaitLines("stubborn", 1)
	r.killController(controller)
	for _, pid := range r.Processes(job.ChildRole) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	r.wantStatuses(r.Run("resume", "--json", "--timeout", "1h").Exits(2).Summary(), "stopped/attempts_spent", "integrated")
	pid, err := strconv.Atoi(r.Lines("stubborn")[0])
	r.must(err)
	if r.Read("overlapped") != "" || !drovertest.Eventually(func() bool { return syscall.Kill(pid, 0) != nil }) {
		t.Error("the descendant outlived its launch")
	}
}
