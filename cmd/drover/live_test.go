package main

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// liveSandbox has workers that cost $0.25 and wait for a file go-NAME, or go-all.
func liveSandbox(t *testing.T) *drovertest.Sandbox {
	return drovertest.Scripted(t, `def analyse(target): return ask("write", "Write.", outputs = ["report.md"])`, `
name=${DROVER_TARGET##*/}
echo "$name" >>"$SANDBOX/starts"
until [ -e "$SANDBOX/go-$name" ] || [ -e "$SANDBOX/go-all" ]; do sleep 0.1; done
echo "report on $name" >report.md
echo '{"input_tokens": 90, "output_tokens": 10, "cost_usd": 0.25}' >"$DROVER_USAGE_FILE"
echo "wrote about $name"
`, "reports_usage = true\n")
}

// liveTerminal is a shell in tmux, which shows what a person would see.
type liveTerminal struct {
	*drovertest.Sandbox
	tmux, socket string
}

func newLiveTerminal(s *drovertest.Sandbox, columns, rows int) liveTerminal {
	tmux, err := exec.LookPath("tmux")
	agenttest.Require(s.T, err)
	// A socket's path must be short.
	dir, err := os.MkdirTemp("", "tmux")
	if err != nil {
		s.T.Fatal(err)
	}
	l := liveTerminal{s, tmux, dir + "/s"}
	l.do("new-session", "-d", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows),
		"-c", s.Workspace, "PS1='ready> ' exec sh")
	s.T.Cleanup(func() { l.do("kill-server"); _ = os.RemoveAll(dir) })
	l.await("ready>")
	return l
}

func (l liveTerminal) do(args ...string) string {
	l.T.Helper()
	cmd := exec.Command(l.tmux, append([]string{"-u", "-f", os.DevNull, "-S", l.socket}, args...)...)
	cmd.Env = append([]string{"LANG=C.UTF-8"}, l.Env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		l.T.Fatalf("tmux %v: %v: %s", args, err, out)
	}
	return string(out)
}

// await returns the screen and all that has scrolled off it, once that matches pattern.
func (l liveTerminal) await(pattern string) (text string) {
	l.T.Helper()
	wanted := regexp.MustCompile("(?m)" + pattern)
	matches := func() bool {
		text = l.do("capture-pane", "-p", "-S", "-")
		return wanted.MatchString(text)
	}
	if !drovertest.Eventually(matches) {
		l.T.Fatalf("the terminal never showed %s:\n%s", pattern, text)
	}
	return text
}

func TestLiveViewSurvivesResizingAndLeavesOnlyEvents(t *testing.T) {
	t.Parallel()
	s := liveSandbox(t)
	s.Write("list.txt", strings.Join(s.Sources("a", "b", "c", "日本語", "e", "f"), "\n"))
	terminal := newLiveTerminal(s, 160, 30)
	// On an empty screen, rewrapping pushes the frame into the scrollback, out of any program's reach.
	terminal.do("send-keys", "seq 30; drover batch - --jobs 4 <../list.txt; echo exit=$?", "Enter")
	terminal.await(`^░+ 0/6 · \w+ elapsed\n4 running · 2 pending\n` +
		`  1 .*/a .* write\n  2 .*/b .* write\n  3 .*/c .* write\n  4 .*/日本語 .* write$`)

	s.Write("go-b", "")
	terminal.await(`^█+░+ 1/6 · .* · about \w+ left · \$0.25\n1 integrated · 4 running · 1 pending\n.*\n  2 .*/e `)

	terminal.do("resize-window", "-x", "40", "-y", "30")
	terminal.await(`^1/6 · .*\n.*\n  1 ….*/a .* write$`)
	terminal.do("resize-window", "-x", "40", "-y", "6")
	terminal.await(`^  2 ….*/e .*\n    and 2 more$`)
	terminal.do("resize-window", "-x", "160", "-y", "30")
	if text := terminal.await(`^█+░+ 1/6 (.*\n){5}  4 `); strings.Count(text, "1/6") != 1 {
		t.Errorf("resizing left an old frame behind:\n%s", text)
	}

	terminal.do("send-keys", "C-c")
	terminal.await(`^Paused: interrupted by a signal\n1 integrated`)
	s.Write("go-all", "")
	text := terminal.await(`^exit=3$`)
	events := regexp.MustCompile(`(?m)^[\d:]{8} integrated`).FindAllString(text, -1)
	if len(events) != 5 || strings.ContainsAny(text, "█░") {
		t.Errorf("want five events and no view:\n%s", text)
	}
}

func TestLiveViewOfWatchEndsWithCtrlCOrTheWork(t *testing.T) {
	t.Parallel()
	s := liveSandbox(t)
	s.Run(append([]string{"analyse", "--detach", "--max-cost", "9"}, s.Sources("a", "b")...)...).Exits(0)
	terminal := newLiveTerminal(s, 160, 50)
	terminal.do("send-keys", "drover status --watch; echo first=$?", "Enter")
	terminal.await(`^░+ 0/2 · .*\(cap \$9.00\)\n1 running · 1 pending\n  1 .*/a .* write$`)
	terminal.do("send-keys", "C-c")
	terminal.await(`^  drover status --watch\n.*\n(first=0|ready>)`)
	if got := s.Status(); !got.Controlled || got.Paused != "" {
		t.Fatalf("Ctrl-C reached the controller: %+v", got)
	}
	terminal.do("send-keys", "drover status --watch; echo second=$?", "Enter")
	terminal.await(`^░+ 0/2 `)
	s.Write("go-all", "")
	terminal.await(`^2 targets: 2 integrated · cost \$0.50.*\nsecond=0$`)
}

func TestLiveViewLeavesTheTerminalsModesAndInputAlone(t *testing.T) {
	t.Parallel()
	colour := regexp.MustCompile("\x1b\\[[0-9;]*m")
	for env, want := range map[string]struct{ view, colour bool }{
		"TERM=xterm": {true, true}, "NO_COLOR=1": {true, false}, "TERM=dumb": {},
	} {
		t.Run(env, func(t *testing.T) {
			t.Parallel()
			s := liveSandbox(t)
			person, tty, err := pty.Open()
			if err != nil {
				t.Fatal(err)
			}
			defer person.Close()
			defer tty.Close()
			shown, err := os.Create(s.Path("shown"))
			if err != nil {
				t.Fatal(err)
			}
			defer shown.Close()
			go func() { _, _ = io.Copy(shown, person) }()
			before, _ := term.GetState(int(tty.Fd()))
			cmd := s.Command("analyse", s.Sources("a")[0])
			cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = append(cmd.Env, env), tty, tty, tty
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			_, _ = person.WriteString("typed ahead\n")
			s.Await("the run to show", func() bool { return strings.Contains(s.Read("shown"), "running") })
			if during, err := term.GetState(int(tty.Fd())); err != nil || *during != *before {
				t.Errorf("the terminal's mode changed: %v", err)
			}
			s.Write("go-all", "")
			if err := cmd.Wait(); err != nil {
				t.Fatal(err)
			}
			s.Await("the summary", func() bool { return strings.Contains(s.Read("shown"), "1 target:") })
			text := s.Read("shown")
			hasBar := strings.Contains(text, "░")
			hasEscapes := strings.Contains(text, "\x1b")
			if hasBar != want.view || hasEscapes != want.view || colour.MatchString(text) != want.colour {
				t.Errorf("want %+v, got %q", want, text)
			}
			_, _ = person.WriteString("later\n")
			line := make([]byte, 64)
			if n, _ := tty.Read(line); string(line[:n]) != "typed ahead\n" {
				t.Errorf("drover ate the input; left is %q", line[:n])
			}
		})
	}
}

func TestLiveWatchWithoutATerminalPrintsEachEventOnce(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	s := liveSandbox(t)
	s.Run("status", "--watch").Exits(0)
	controller := s.Start(append([]string{"analyse", "--jobs", "2"}, s.Sources("a", "b", "c", "d")...)...)
	s.AwaitLines("starts", 2)
	events, err := os.Create(s.Path("events"))
	if err != nil {
		t.Fatal(err)
	}
	defer events.Close()
	var document strings.Builder
	watch := s.Command("status", "--watch", "--json")
	watch.Stdout, watch.Stderr = &document, events
	if err := watch.Start(); err != nil {
		t.Fatal(err)
	}
	s.AwaitLines("events", 2)
	s.Run("cancel", "sources/d").Exits(0)
	s.Write("go-c", "")
	s.Write("go-a", "")
	s.Await("c to be integrated", func() bool { return strings.Count(s.Read("events"), " integrated ") == 2 })

	// The watch goes on for a run that outlives its controller.
	_ = controller.Process.Signal(syscall.SIGKILL)
	controller.Finish()
	s.Write("go-b", "")
	if err := watch.Wait(); err != nil {
		t.Fatal(err)
	}
	for _, event := range []string{
		"running .*/a", "running .*/b", "stopped .*/d", "integrated .*/a", "integrated .*/c", "published .*/b",
	} {
		if found := regexp.MustCompile(`(?m)^[\d:]{8} `+event+`( |$)`).FindAllString(s.Read("events"), -1); len(found) != 1 {
			t.Errorf("%d lines for %q in:\n%s", len(found), event, s.Read("events"))
		}
	}
	var summary drovertest.Summary
	if err := json.Unmarshal([]byte(document.String()), &summary); err != nil || summary.Counts[model.Published] != 1 {
		t.Errorf("%v: %s", err, &document)
	}
}

func TestLiveViewMakesWayForResultsThatAreShownAtOnce(t *testing.T) {
	t.Parallel()
	s := liveSandbox(t)
	terminal := newLiveTerminal(s, 160, 40)
	terminal.do("send-keys", "drover try "+strings.Join(s.Sources("a", "b"), " "), "Enter")
	terminal.await(`^2 running\n.* write\n.* write$`)
	s.Write("go-a", "")
	text := terminal.await(`report on a\n(.*\n)*█+░+ 1/2 `)
	if strings.Count(text, "elapsed") != 1 || strings.Count(text, " write") > 1 {
		t.Errorf("the result was written over the view:\n%s", text)
	}
}
