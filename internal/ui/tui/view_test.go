package tui

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	"pgregory.net/rapid"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.Local)

func runningFor(slot int, identity string, d time.Duration, roles ...string) model.Target {
	return model.Target{Identity: identity, Status: model.Running, Slot: slot, Started: noon.Add(-d), Roles: roles}
}

func viewOf(pending, done int, running ...model.Target) view {
	return view{
		summary: model.Summary{
			Counts:     map[model.Status]int{model.Pending: pending, model.Running: len(running), model.Integrated: done},
			Controlled: true, Usage: usage.Usage{KnownUSD: 3.5},
		},
		running: running, began: noon.Add(-time.Hour), now: noon, usual: 30 * time.Minute,
	}
}

func TestViewAlignsWideCharacters(t *testing.T) {
	v := viewOf(3, 5,
		runningFor(2, "example.com/a/日本語", 10*time.Minute, "draft", "verify"),
		runningFor(1, "example.com/a/cafe\u0301", time.Minute))
	want := `██████████████░░░░░░░░░░░░░░░ 5/10 · 1h00m elapsed · about 1h20m left · $3.50
5 integrated · 2 running · 3 pending
  1 example.com/a/cafe` + "\u0301" + `     1m00s          
  2 example.com/a/日本語  10m00s          draft, verify`
	if got := strings.Join(v.lines(77, 10), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestViewShowsHoldsAndPausesAndThenGuessesNoEnd(t *testing.T) {
	v := viewOf(3, 5, runningFor(1, "a", time.Minute))
	v.summary.Holds = []model.Hold{{Profile: "claude", Until: noon.Add(90 * time.Minute)}}
	v.summary.Paused = "b failed: no\nway"
	got := strings.Join(v.lines(120, 10), "\n")
	const held = "Held: profile claude is on hold for a usage limit until Jan 2 13:30:00 (1h30m to go)"
	for _, want := range []string{held, "Paused: b failed: no way"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
	if strings.Contains(got, "left") {
		t.Errorf("an estimate during a hold:\n%s", got)
	}
}

func TestViewFitsAnyTerminal(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.RuneFrom([]rune("a/日🙂\u0301\x1b\n\t\u202e"))))
	rapid.Check(t, func(t *rapid.T) {
		var running []model.Target
		for slot := range rapid.IntRange(0, 64).Draw(t, "slots") {
			running = append(running, runningFor(slot+1, text.Draw(t, "identity"), time.Minute, text.Draw(t, "role")))
		}
		v := viewOf(rapid.IntRange(0, 1_000_000).Draw(t, "pending"), rapid.IntRange(0, 9).Draw(t, "done"), running...)
		v.summary.Paused = model.Text(text.Draw(t, "pause"))
		columns, rows := rapid.IntRange(1, 200).Draw(t, "columns"), rapid.IntRange(1, 70).Draw(t, "rows")
		lines := v.lines(columns, rows)
		if len(lines) > rows {
			t.Fatalf("%d lines in %d rows", len(lines), rows)
		}
		for _, line := range lines {
			if cells(line) > columns || strings.ContainsFunc(line, unicode.IsControl) {
				t.Fatalf("%q does not fit %d columns, or holds a control", line, columns)
			}
		}
	})
}

func BenchmarkViewOf64Slots(b *testing.B) {
	var running []model.Target
	for slot := range 64 {
		running = append(running, runningFor(slot+1, fmt.Sprint("example.com/owner/repository-", slot), time.Minute, "draft"))
	}
	for v := viewOf(1000, 1000, running...); b.Loop(); {
		v.lines(120, 70)
	}
}
