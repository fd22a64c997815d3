package harness

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

func TestCheckJudgesTheVersion(t *testing.T) {
	s := newSession(t, model.ProfileSettings{Harness: "claude"}, nil)
	check := func(flags []string) (Findings, error) {
		if flags != nil {
			s.write("path/claude", "#!/bin/sh\necho 9.9.9 "+strings.Join(flags, " "))
		}
		return agent{claude{}}.check(t.Context(), s.Profile, environment{"PATH": s.dir("path"), "HOME": s.dir("home")})
	}
	_, err := check(nil)
	s.contains("a missing CLI's error", fmt.Sprint(err), "not on PATH", "npm install")
	flags := claude{}.traits().flags
	_, err = check(flags[1:])
	s.contains("an old CLI's error", fmt.Sprint(err), "lacks --restricted")
	found, err := check(flags)
	s.must(err)
	s.contains("the warnings", strings.Join(found.Warnings, "\n"), "9.9.9 is untested")
}

// judgeLog judges a log whose keeper died.
func judgeLog(t *testing.T, cli cli, before Thread, lines ...string) Report {
	t.Helper()
	s := newSession(t, model.ProfileSettings{}, nil)
	s.Places.Launch = s.dir("launch")
	report, err := agent{cli}.Judge(Ended{Places: s.Places, Thread: before, ExitCode: -1, Stdout: s.write("stdout", strings.Join(lines, "\n"))})
	s.must(err)
	return report
}

func TestRunningTotalsAreSubtracted(t *testing.T) {
	before := Thread{ID: "t", Totals: usage.Usage{InputTokens: 100, OutputTokens: 10, KnownUSD: 1}}
	for cli, line := range map[cli]string{
		claude{}: `{"result":"ok","subtype":"success","type":"result","modelUsage":{"m":{"inputTokens":130,"outputTokens":15,"costUSD":1.5}}}`,
		codex{}:  `{"type":"turn.completed","usage":{"input_tokens":130,"output_tokens":15}}`,
	} {
		report := judgeLog(t, cli, before, "a stray warning", line)
		if used := report.Usage; report.Class != Answered || used.InputTokens != 30 || used.OutputTokens != 5 ||
			!used.CostUnknown && used.KnownUSD != 0.5 || report.Thread.Totals.InputTokens != 130 {
			t.Errorf("%T: report = %+v", cli, report)
		}
	}
}

func TestPiRetryIsNotTheEnd(t *testing.T) {
	lines := []string{`{"type":"agent_start"}`,
		`{"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":"500 boom"}}`,
		`{"type":"agent_end","messages":[]}`, `{"type":"auto_retry_start"}`, `{"type":"agent_start"}`,
		`{"type":"message_end","message":{"role":"assistant","stopReason":"stop","content":[{"type":"text","text":"ok"}]}}`,
		`{"type":"agent_end","messages":[]}`}
	watch := agent{pi{}}.Watch()
	for i, line := range lines {
		if got := watch([]byte(line)); got != (Progress{Final: i == 2 || i == 6, Replied: i >= 5}) {
			t.Errorf("after line %d: %+v", i, got)
		}
	}
	if report := judgeLog(t, pi{}, Thread{}, lines...); report.Class != Answered || report.Reply != "ok" || report.Usage.Cost() != nil {
		t.Errorf("report = %+v", report)
	}
}

func TestPiRefusesToResumeALostSession(t *testing.T) {
	s := newSession(t, model.ProfileSettings{Harness: "pi", Command: []string{"/bin/sh"}, Confine: new(false)}, []string{"HOME=" + t.TempDir()})
	s.Places.Launch, s.Thread.ID = s.dir("launch"), "lost"
	invocation, err := agent{pi{}}.Invoke(s.Request)
	s.must(err)
	s.contains("the command", fmt.Sprint(invocation.Argv), "--session lost ")
}

func TestHugeLogsAreStreamed(t *testing.T) {
	s := newSession(t, model.ProfileSettings{}, nil)
	const size = 128 << 20
	log, err := os.Create(s.root + "/stdout")
	s.must(err)
	for at := int64(0); at <= size; at += 2 << 20 {
		_, err = log.WriteAt([]byte("\n"), at)
		s.must(err)
	}
	_, err = log.WriteAt([]byte(`{"type":"result","subtype":"success","result":"ok"}`), size+1)
	s.must(err)
	s.must(log.Close())
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	report, err := agent{claude{}}.Judge(Ended{Places: Places{Launch: s.root}, Stdout: log.Name()})
	runtime.ReadMemStats(&after)
	s.must(err)
	if allocated := after.TotalAlloc - before.TotalAlloc; report.Reply != "ok" || allocated > size/4 {
		t.Errorf("reply %q after allocating %d bytes", report.Reply, allocated)
	}
}

func TestCodexReset(t *testing.T) {
	zone := time.FixedZone("east", 2*3600)
	now := time.Date(2027, 1, 2, 5, 0, 0, 0, zone)
	for message, want := range map[string]time.Time{
		"or try again at 6:43 AM.":              time.Date(2027, 1, 2, 6, 43, 0, 0, zone),
		"Try again at Jan 23rd, 2027 12:05 PM.": time.Date(2027, 1, 23, 12, 5, 0, 0, zone),
		"Try again later.":                      {},
	} {
		if got := codexReset(message, now); !got.Equal(want) {
			t.Errorf("%q: %s, want %s", message, got, want)
		}
	}
}
