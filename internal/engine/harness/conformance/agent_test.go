package conformance

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/claude"
	"github.com/drover-cli/drover/internal/engine/harness/codex"
	"github.com/drover-cli/drover/internal/engine/harness/pi"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

func TestCheckJudgesTheVersion(t *testing.T) {
	s := newSession(t, model.ProfileSettings{Harness: "claude"}, nil)
	check := func(flags []string) (harness.Findings, error) {
		if flags != nil {
			s.write("path/claude", "#!/bin/sh\necho 9.9.9 "+strings.Join(flags, " "))
		}
		return claude.New().CheckAs(t.Context(), s.Profile, harness.Env{"PATH": s.dir("path"), "HOME": s.dir("home")})
	}
	_, err := check(nil)
	s.contains("a missing CLI's error", fmt.Sprint(err), "not on PATH", "npm install")
	flags := claude.New().Traits().Flags
	_, err = check(flags[1:])
	s.contains("an old CLI's error", fmt.Sprint(err), "lacks --restricted")
	found, err := check(flags)
	s.must(err)
	s.contains("the warnings", strings.Join(found.Warnings, "\n"), "9.9.9 is untested")
}

// judgeLog judges a log whose keeper died.
func judgeLog(t *testing.T, adapter harness.Harness, before harness.Thread, lines ...string) harness.Report {
	t.Helper()
	s := newSession(t, model.ProfileSettings{}, nil)
	s.Places.Launch = s.dir("launch")
	stdout := s.write("stdout", strings.Join(lines, "\n"))
	report, err := adapter.Judge(harness.Ended{Places: s.Places, Thread: before, ExitCode: -1, Stdout: stdout})
	s.must(err)
	return report
}

func TestRunningTotalsAreSubtracted(t *testing.T) {
	before := harness.Thread{ID: "t", Totals: usage.Usage{InputTokens: 100, OutputTokens: 10, KnownUSD: 1}}
	for adapter, line := range map[harness.Harness]string{
		claude.New(): `{"result":"ok","subtype":"success","type":"result",` +
			`"modelUsage":{"m":{"inputTokens":130,"outputTokens":15,"costUSD":1.5}}}`,
		codex.New(): `{"type":"turn.completed","usage":{"input_tokens":130,"output_tokens":15}}`,
	} {
		report := judgeLog(t, adapter, before, "a stray warning", line)
		if used := report.Usage; report.Class != harness.Answered || used.InputTokens != 30 || used.OutputTokens != 5 ||
			!used.CostUnknown && used.KnownUSD != 0.5 || report.Thread.Totals.InputTokens != 130 {
			t.Errorf("%s: report = %+v", adapter.Name(), report)
		}
	}
}

func TestPiRetryIsNotTheEnd(t *testing.T) {
	lines := []string{`{"type":"agent_start"}`,
		`{"type":"message_end","message":{"role":"assistant","stopReason":"error","errorMessage":"500 boom"}}`,
		`{"type":"agent_end","messages":[]}`, `{"type":"auto_retry_start"}`, `{"type":"agent_start"}`,
		`{"type":"message_end","message":{"role":"assistant","stopReason":"stop",` +
			`"content":[{"type":"text","text":"ok"}]}}`,
		`{"type":"agent_end","messages":[]}`}
	watch := pi.New().Watch()
	for i, line := range lines {
		if got := watch([]byte(line)); got != (harness.Progress{Final: i == 2 || i == 6, Replied: i >= 5}) {
			t.Errorf("after line %d: %+v", i, got)
		}
	}
	report := judgeLog(t, pi.New(), harness.Thread{}, lines...)
	if report.Class != harness.Answered || report.Reply != "ok" || report.Usage.Cost() != nil {
		t.Errorf("report = %+v", report)
	}
}

func TestPiRefusesToResumeALostSession(t *testing.T) {
	profile := model.ProfileSettings{Harness: "pi", Command: []string{"/bin/sh"}, Confine: new(false)}
	s := newSession(t, profile, []string{"HOME=" + t.TempDir()})
	s.Places.Launch = s.dir("launch")
	s.Thread.ID = "lost"
	invocation, err := pi.New().Invoke(s.Request)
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
	report, err := claude.New().Judge(harness.Ended{Places: harness.Places{Launch: s.root}, Stdout: log.Name()})
	runtime.ReadMemStats(&after)
	s.must(err)
	if allocated := after.TotalAlloc - before.TotalAlloc; report.Reply != "ok" || allocated > size/4 {
		t.Errorf("reply %q after allocating %d bytes", report.Reply, allocated)
	}
}
