package launch

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// TestMain lets the test binary stand in for the drover that runs a keeper.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != KeeperRole {
		goleak.VerifyTestMain(m)
		return
	}
	noEvents := func(string) func([]byte) (bool, bool) { return nil }
	if err := Keep(Launch(os.Args[2]), noEvents); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scripted returns a new launch, and a start for it that runs a shell script.
func scripted(t *testing.T, script string) (Launch, Start) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	scope := t.TempDir()
	reservation := Reservation{Argv: []string{"/bin/sh", "-c", script}, Dir: t.TempDir(), Scope: Scope(scope)}
	start := Start{Reservation: reservation, Drover: self, Env: []string{"PATH=/usr/bin:/bin"}}
	return Launch(filepath.Join(scope, "launch")), start
}

func run(t *testing.T, l Launch, start Start) Record {
	t.Helper()
	record, err := l.Run(func() (Start, error) { return start, nil })
	must(t, err)
	return record
}

func neverAgain() (Start, error) { return Start{}, errors.New("a second worker was prepared") }

func TestHowALaunchEnds(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		change func(*Start)
		end    End
		code   int
	}{
		"exit":       {script: "exit 3", end: Exited, code: 3},
		"signal":     {script: "kill -9 $$", end: Exited, code: 137},
		"left child": {script: "sleep 600 &", end: Exited},
		"timeout":    {"sleep 600", func(s *Start) { s.Timeout = time.Millisecond }, TimedOut, -1},
		"silence":    {"sleep 600", func(s *Start) { s.Stall = time.Millisecond }, Stalled, -1},
		"cancelled":  {"exit 0", func(s *Start) { s.CancelMarkers = []string{s.Dir} }, Cancelled, -1},
		"no program": {"", func(s *Start) { s.Argv = []string{s.Dir + "/absent"} }, Unstartable, -1},
	} {
		t.Run(name, func(t *testing.T) {
			l, start := scripted(t, c.script)
			if c.change != nil {
				c.change(&start)
			}
			got := run(t, l, start)
			if got.State != Settled || got.Settlement.End != c.end || got.Settlement.ExitCode != c.code {
				t.Errorf("%s with %+v, want %s and code %d", got.State, got.Settlement, c.end, c.code)
			}
			if alive, signs := l.Processes(), start.Scope.SignsOfDoubt(); len(alive)+len(signs) > 0 {
				t.Errorf("left the processes %v and the signs of doubt %q", alive, signs)
			}
			again, err := l.Run(neverAgain)
			if err != nil || again.Settlement.End != c.end {
				t.Errorf("run again: %+v, %v", again, err)
			}
		})
	}
}

func TestOutputIsArchivedAndMasked(t *testing.T) {
	l, start := scripted(t, "tee report")
	start.Archive = true
	start.Stdin = []byte("key dummy-secret")
	start.Secrets = []string{"dummy-secret"}
	run(t, l, start)
	for _, path := range []string{l.Stdout(), filepath.Join(l.Output(), "report")} {
		if got, err := os.ReadFile(path); string(got) != "key ************" {
			t.Errorf("%s holds %q, error %v", path, got, err)
		}
	}
	if maskings, err := l.Maskings(); len(maskings) != 2 {
		t.Errorf("maskings = %+v, error %v", maskings, err)
	}
}

func TestADeadKeepersLaunchWaitsForTheOperator(t *testing.T) {
	l, start := scripted(t, "kill -9 $PPID")
	if got := run(t, l, start).State; got != Unsettled || len(start.Scope.SignsOfDoubt()) != 1 {
		t.Fatalf("the launch is %s, with the signs of doubt %q", got, start.Scope.SignsOfDoubt())
	}
	if again, err := l.Run(neverAgain); err != nil || again.State != Unsettled {
		t.Fatalf("run again: %+v, %v", again, err)
	}
	for len(l.Survivors()) > 0 {
		runtime.Gosched() // the worker is exiting, and nobody can wait for it
	}
	must(t, l.Acknowledge(Abandoned, nil))
	must(t, l.Acknowledge(Adopted, nil)) // the first word stands
	record, err := l.Read()
	must(t, err)
	if record.Settlement.End != Abandoned || len(start.Scope.SignsOfDoubt()) > 0 {
		t.Errorf("acknowledged: %+v, with the signs of doubt %q", record, start.Scope.SignsOfDoubt())
	}
}

func TestStateFollowsFromTheFiles(t *testing.T) {
	for _, c := range []struct {
		locked, started, settled bool
		want                     State
	}{
		{want: Unstarted},
		{locked: true, want: Alive},
		{locked: true, started: true, want: Alive},
		{started: true, want: Unsettled},
		{started: true, settled: true, want: Settled},
		{locked: true, started: true, settled: true, want: Settled},
	} {
		l := Launch(t.TempDir())
		if c.locked {
			lock, err := lease.Try(l.lock())
			must(t, err)
			t.Cleanup(lock.Release)
		}
		if c.started {
			must(t, durable.Mark(l.startedMark()))
		}
		if c.settled {
			must(t, durable.WriteJSON(l.settlement(), Settlement{End: Exited}))
		}
		if record, err := l.Read(); err != nil || record.State != c.want {
			t.Errorf("%+v: %s, error %v", c, record.State, err)
		}
	}
}

func TestArgumentsAreStoredToTheByte(t *testing.T) {
	want := []string{"cat", "caf\xe9.txt"}
	data, err := json.Marshal(Reservation{Argv: want})
	must(t, err)
	var got Reservation
	must(t, json.Unmarshal(data, &got))
	if !slices.Equal(got.Argv, want) {
		t.Errorf("argv = %q", got.Argv)
	}
}
