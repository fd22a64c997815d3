package transcript

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
)

var morning = time.Date(2020, 1, 2, 9, 0, 0, 0, time.UTC)

func launchOf(t testing.TB, role string) job.Launch {
	dir := t.TempDir()
	return job.Launch{
		ID: role, Role: role, State: string(launch.Alive), Started: morning,
		Stdout: filepath.Join(dir, "stdout"), Stderr: filepath.Join(dir, "stderr"),
	}
}

// write appends to a log, so many seconds into the morning.
func write(t testing.TB, path string, seconds int, text string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteString(text); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(path, time.Time{}, morning.Add(time.Duration(seconds)*time.Second)); err != nil {
		t.Fatal(err)
	}
}

// advance words what is new, with a mark on an incomplete line.
func advance(t testing.TB, c Cursor, launches ...job.Launch) string {
	t.Helper()
	passages, err := c.Advance(launches, "", false)
	if err != nil {
		t.Fatal(err)
	}
	var told []string
	for _, passage := range passages {
		text := passage.Role + ":" + strings.Join(passage.Lines, ",")
		if passage.Open {
			text += "…"
		}
		told = append(told, text)
	}
	return strings.Join(told, " ")
}

func TestACursorTellsEachLineOnceAndInTimeOrder(t *testing.T) {
	a, b := launchOf(t, "a"), launchOf(t, "b")
	c := Cursor{}
	expect := func(want string) {
		t.Helper()
		if got := advance(t, c, a, b); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	write(t, b.Stderr, 1, "one\n")
	write(t, a.Stdout, 2, "two\nthr")
	expect("a:started b:started b:one a:two,thr…")
	expect("")
	write(t, a.Stdout, 3, "ee\n"+`{"half`)
	expect("a:three")
	write(t, b.Stdout, 5, "late\n")
	a.State, a.ExitCode, a.Ended = string(launch.Settled), new(0), morning.Add(4*time.Second)
	expect(`a:{"half a:exit 0 b:late`)
	expect("")
	if err := os.Remove(b.Stdout); err != nil {
		t.Fatal(err)
	}
	write(t, b.Stdout, 6, "new\n")
	expect("b:[the log was rewritten, and its end is shown anew] b:new")
}

func TestAChattyLogCrowdsOutNoOther(t *testing.T) {
	a, b := launchOf(t, "a"), launchOf(t, "b")
	write(t, a.Stdout, 1, "quiet\n")
	write(t, b.Stdout, 2, strings.Repeat("a whole line\n", 300_000)+"last\n")
	got := advance(t, Cursor{}, a, b)
	const start = "a:started b:started a:quiet b:[lines are left out here; drover logs has them] b:a whole line,"
	if !strings.HasPrefix(got, start) || !strings.HasSuffix(got, ",last") ||
		strings.Count(got, "a whole line") != mostLinesPerLog-1 {
		t.Errorf("got %d bytes: %.200q", len(got), got)
	}
}

// BenchmarkFollowingALog opens logs of two sizes, and then reads ten new lines at a time.
func BenchmarkFollowingALog(b *testing.B) {
	line := strings.Repeat("x", 99) + "\n"
	for _, megabytes := range []int{1, 100} {
		l := launchOf(b, "a")
		write(b, l.Stdout, 1, strings.Repeat(line, megabytes*10_000))
		c := Cursor{}
		b.Run(fmt.Sprint(megabytes, "MB/first"), func(b *testing.B) {
			for b.Loop() {
				clear(c)
				advance(b, c, l)
			}
		})
		b.Run(fmt.Sprint(megabytes, "MB/next"), func(b *testing.B) {
			for b.Loop() {
				write(b, l.Stdout, 1, strings.Repeat(line, 10))
				advance(b, c, l)
			}
		})
	}
}
