package conformance

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/command"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/confine"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

func scripted(t *testing.T, script string, environ ...string) *session {
	s := newSession(t, model.ProfileSettings{Harness: "command", Command: []string{"./tools/worker.sh"}},
		append(environ, "PATH=/usr/bin:/bin", "HOME="+t.TempDir()))
	s.write("worktree/tools/worker.sh", "#!/bin/sh\n"+script)
	return s
}

func TestCommandContract(t *testing.T) {
	s := scripted(t, `cat; cat "$DROVER_INSTRUCTIONS" > told; command -v drover > found; echo "$DROVER_ROLE" > role`)
	s.Instructions, s.Vars = "Be brief.", []string{"DROVER_ROLE=review"}
	const prompt = "/clear\r\n\xff no final newline"
	report := s.launch(prompt, harness.Answered)
	s.equal("reply and files", []string{report.Reply, s.output("told"), s.output("found"), s.output("role")},
		[]string{prompt, "Be brief.", s.Places.Drover + "\n", "review\n"})
	if report.Thread.ID != "" || report.Entered || !reflect.DeepEqual(report.Usage, usage.Unknown()) ||
		s.progress != (harness.Progress{Replied: true}) {
		t.Errorf("report = %+v, progress = %+v", report, s.progress)
	}
}

func TestACommandIsNotAimedAtAHooksRepository(t *testing.T) {
	s := scripted(t, `printf %s "$GIT_DIR$GIT_INDEX_FILE$GIT_EDITOR"`,
		"GIT_DIR=/workspace/.git", "GIT_INDEX_FILE=/workspace/.git/index", "GIT_EDITOR=ed")
	s.equal("reply", []string{s.launch("", harness.Answered).Reply}, []string{"ed"})
}

func TestCommandOutcomes(t *testing.T) {
	for script, want := range map[string]harness.Report{
		`echo "usage limit reached"`: {Class: harness.Answered},
		`echo broke >&2; exit 3`:     {Class: harness.Spent, Message: "exit code 3: broke"},
		`echo half; kill -9 $$`:      {Class: harness.Spent, Message: "the worker did not exit by itself"},
		`exit 75`:                    {Class: harness.Limited, Message: "exit code 75"},
		`echo 4000000000 > "$DROVER_RESET_FILE"; exit 75`: {
			Class: harness.Limited, Message: "exit code 75", ResetAt: time.Unix(4e9, 0),
		},
		`echo 4000000000000 > "$DROVER_RESET_FILE"; exit 75`:        {Class: harness.Limited, Message: "exit code 75"},
		`mkfifo "$DROVER_RESET_FILE" "$DROVER_USAGE_FILE"; exit 75`: {Class: harness.Limited, Message: "exit code 75"},
	} {
		got := scripted(t, script).launch("", want.Class)
		if got.Message != want.Message || !got.ResetAt.Equal(want.ResetAt) {
			t.Errorf("%s: report = %+v, want %+v", script, got, want)
		}
	}
}

func TestCommandUsage(t *testing.T) {
	s := scripted(t, `cat > "$DROVER_USAGE_FILE"`)
	s.Profile.Prices = &model.Prices{Input: 2, Output: 10}
	for said, want := range map[string]usage.Usage{
		`{"input_tokens":1,"output_tokens":2,"cost_usd":0.5,"model":"m"}`: {
			InputTokens: 1, OutputTokens: 2, KnownUSD: 0.5, Models: []string{"m"},
		},
		`{"input_tokens":500000,"cache_read_tokens":500000}`: {
			InputTokens: 500000, CacheReadTokens: 500000, KnownUSD: 2,
		},
		`{"cost_usd":0}`:  {TokensUnknown: true},
		`{"cost_usd":-1}`: usage.Unknown(),
		`{"cost_usd":`:    usage.Unknown(),
		`{"cost_usd":1e308,"input_tokens":9223372036854775807}`: usage.Unknown(),
		`{}`: usage.Unknown(),
	} {
		if got := s.launch(said, harness.Answered).Usage; !reflect.DeepEqual(got, want) {
			t.Errorf("%s: usage = %+v, want %+v", said, got, want)
		}
	}
}

func TestCommandEnvironment(t *testing.T) {
	kept := []string{"EDITOR=vi", "MAX_TOKENS=10", "GIT_AUTHOR_NAME=Someone", "DROVER_STATE=/state",
		"DROVER_CRASH_AT=x", "LISTED_TOKEN=listed-value", "SHORT_KEY=abc"}
	s := scripted(t, "env", append(kept, "GITHUB_TOKEN=withheld", "AWS_SECRET_ACCESS_KEY=withheld",
		"PGPASSWORD=withheld", "openai_api_key=withheld",
		"DATABASE_URL=postgres://u:withheld@db/x", "GIT_CONFIG_VALUE_0=withheld",
		"SSH_AUTH_SOCK=withheld", "DROVER_DESK=withheld")...)
	s.Profile.Env = []string{"LISTED_TOKEN", "SHORT_KEY"}
	env := s.launch("", harness.Answered).Reply
	s.contains("the environment", env, kept...)
	s.lacks("the environment", env, "withheld")
	s.equal("secrets", s.invocation.Secrets, []string{"listed-value"})
}

func TestConfinedCommand(t *testing.T) {
	agenttest.Require(t, confine.Available())
	s := scripted(t, `cat "$DROVER_SOURCE/main.go" "$DROVER_SOURCE/link" ../private
		touch "$DROVER_SOURCE/new" ../new "$(dirname "$DROVER_RESET_FILE")/../forged"
		mkdir a b && echo moved > a/f && ln a/f b/f; echo temp > "$TMPDIR/t" && cat "$TMPDIR/t"
		mkfifo "$DROVER_DESK/bell" && printf task | drover delegate --wait helper
		echo 4000000000 > "$DROVER_RESET_FILE"; echo tired > /dev/stderr; exit 75`)
	s.Profile.Confine, s.Vars = new(true), []string{"DROVER_SOURCE=" + s.Places.Source}
	s.withMailbox("helper")
	s.write("source/main.go", "source\n")
	s.must(os.Symlink(s.write("private", "private\n"), s.Places.Source+"/link"))
	report := s.launch("", harness.Limited)
	s.equal("reply and file", []string{report.Reply, s.output("a/f")},
		[]string{"source\ntemp\nhelper did task", "moved\n"})
	s.contains("the message", report.Message, "tired")
	if report.ResetAt.IsZero() || isFile(s.Places.Source+"/new") || isFile(s.root+"/new") ||
		isFile(s.Places.Launch+"/forged") {
		t.Errorf("want a reset time and no file outside the output folder: %+v", report)
	}
}

func TestResolve(t *testing.T) {
	s := scripted(t, "")
	tree, bin := s.Places.Worktree, filepath.Dir(s.write("path/tool", ""))
	s.must(os.Chmod(s.write("worktree/plain.py", ""), 0o600))
	got, err := harness.Resolve([]string{"tool", "./plain.py", "./absent", "plain.py"}, tree, ".:"+bin)
	s.must(err)
	s.equal("argv", got, []string{bin + "/tool", tree + "/plain.py", "./absent", "plain.py"})
	s.write("worktree/crlf.sh", "#!/bin/sh\r\n")
	for program, want := range map[string]string{
		"./crlf.sh": "line ends", "./plain.py": "chmod", "tools/absent": "not in the worktree",
		"absent": "not on PATH", "/absent": "cannot run", "": "empty",
	} {
		if _, err := harness.Resolve([]string{program}, tree, bin); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error = %v, want %q", program, err, want)
		}
		profile := model.ProfileSettings{Harness: "command", Command: []string{program}}
		_, err := command.New().Check(t.Context(), profile)
		if (err == nil) != harness.InWorktree(program) {
			t.Errorf("%q: Check = %v", program, err)
		}
	}
	s.Profile.Confine = new(true)
	invocation, err := harness.Program([]string{"drover", "tool"}, s.Request)
	s.must(err)
	s.equal("a program's argv", invocation.Argv, []string{s.Places.Drover, "tool"})
}

func TestHugeReplyIsCut(t *testing.T) {
	stdout := filepath.Join(t.TempDir(), "stdout")
	if err := os.WriteFile(stdout, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Truncate(stdout, 4*harness.MaxReply); err != nil {
		t.Fatal(err)
	}
	report, err := command.New().Judge(harness.Ended{Stdout: stdout})
	if err != nil || report.Class != harness.Answered ||
		!strings.HasPrefix(report.Reply[harness.MaxReply:], "\n[drover: the reply is cut") {
		t.Errorf("class %s, %d bytes, error %v", report.Class, len(report.Reply), err)
	}
}
