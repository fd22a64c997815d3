package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// payingWorker notes each launch in the file "paid".
const payingWorker = `echo launch >>"$SANDBOX/paid"; echo answer >report.md`

func wantEnding(t *testing.T, result drovertest.Result, code model.Code, reason string) {
	t.Helper()
	got := result.Summary().Targets[0]
	if got.Code != code || !strings.Contains(string(got.Reason), reason) {
		t.Fatalf("it ended with %s: %s; want %s with %q", got.Code, got.Reason, code, reason)
	}
}

func TestADeadCheckJudgesNothingAndCostsNothing(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	const (
		byOutput = `run(["./methods/m/check"], files).stdout.splitlines()`
		byCode   = `"bad" if run(["./methods/m/check"], files).code else None`
	)
	for name, test := range map[string]struct {
		check, death string
		code         model.Code
		reason       string
	}{
		"killed":          {byOutput, `kill -KILL $$`, model.AttemptsSpent, "died 3 times, last of signal 9"},
		"half-way":        {byCode, `echo half; kill -USR1 $$`, model.AttemptsSpent, "died 3 times"},
		"under a wrapper": {byCode, `sh -c 'kill -KILL $$'; exit $?`, model.AttemptsSpent, "signal 9"},
		"crashed":         {byOutput, `echo no module >&2; exit 1`, model.WorkflowError, "no module"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := drovertest.Scripted(t, `def analyse(target):
    return ask("r", "Go.", ["report.md"], attempts = 3, check = lambda files: `+test.check+`)`, payingWorker, "")
			s.Commit(map[string]string{"methods/m/check": "#!/bin/sh\n. \"$SANDBOX/check\"\n"})
			s.Write("check", test.death)
			wantEnding(t, s.Run("analyse", s.Sources("a")[0], "--json"), test.code, test.reason)

			s.Write("check", `echo judged >>"$SANDBOX/judged"`)
			s.Run("retry", "--all").Exits(0)
			s.Run("resume").Exits(0)
			s.Run("doctor").Exits(0)
			if paid, judged := s.Lines("paid"), s.Lines("judged"); len(paid) != 1 || len(judged) != 1 {
				t.Errorf("paid %d times and judged %d times", len(paid), len(judged))
			}
		})
	}
}

// resultFile reads a file of the sandbox's only result.
func resultFile(s *drovertest.Sandbox, name string) string {
	s.T.Helper()
	found, _ := filepath.Glob(s.Path("workspace/results/m/*/" + name))
	if len(found) != 1 {
		s.T.Fatalf("found %v for %s", found, name)
	}
	return s.Read(strings.TrimPrefix(found[0], s.Root))
}

func TestAProgramKilledOnceRunsAgainAndItsOwnCodesStand(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, `def analyse(target):
    once = run(["sh", "-c", 'echo half; mkdir "$SANDBOX/died" && kill -TERM $$; echo whole'])
    codes = [run(["sh", "-c", "exit %d" % code]).code for code in [1, 128, 129, 141, 255]]
    return {"report.md": once.stdout + str(codes)}`, "", "")
	s.Run("analyse", s.Sources("a")[0]).Exits(0)
	if got := resultFile(s, "report.md"); got != "half\nwhole\n[1, 128, 129, 141, 255]" {
		t.Errorf("got %q", got)
	}
}

func TestBytesThatAreNotTextStayExact(t *testing.T) {
	t.Parallel()
	const image = "\x89PNG\r\n\x1a\n\xff\xfe"
	s := drovertest.Scripted(t, `def analyse(target):
    if target.previous:
        return {"kept.png": target.previous.files["a.png"]}
    as_argument = run(["printf", "%s", read("a.png")]).stdout
    as_input = run(["sh", "-c", 'cat "$DROVER_INPUT/a"'], {"a": as_argument}).stdout
    return ask("copy", "Go.", ["a.png"], {"a": as_input})`, `cp "$DROVER_INPUT/a" a.png`, "")
	s.Commit(map[string]string{"methods/m/a.png": image})
	source := s.Sources("a")[0]
	s.Run("analyse", source).Exits(0)
	s.Run("analyse", source, "--force").Exits(0)
	if got := resultFile(s, "kept.png"); got != image {
		t.Errorf("got %q", got)
	}
}

func TestASourceThatIsNotTheThingStopsAndTheRestGoOn(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, `def analyse(target): return ask("r", "Go.", ["report.md"])`, payingWorker, "")
	s.Write("a.pdf", "<!DOCTYPE html><title>Sign in</title>")
	s.Write("b.txt", "A paper.")
	result := s.Run("analyse", "--kind", "documents", s.Path("a.pdf"), s.Path("b.txt"), "--json").Exits(2)
	wantEnding(t, result, model.SourceUnavailable, "sign-in page")
	if paid := len(s.Lines("paid")); paid != 1 {
		t.Errorf("paid %d times", paid)
	}
}
