package main

import (
	"cmp"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// operatorSubcommands asks the binary, as a shell would, for the commands below a path.
func operatorSubcommands(s *drovertest.Sandbox, path []string) (names []string) {
	completion := slices.Concat([]string{"__complete", "help"}, path, []string{""})
	for line := range strings.Lines(s.Run(completion...).Exits(0).Stdout) {
		if name, _, described := strings.Cut(line, "\t"); described && name != "help" {
			names = append(names, name)
		}
	}
	return names
}

func TestOperatorFindsAnExampleAndJSONInEveryHelp(t *testing.T) {
	t.Parallel()
	s := drovertest.New(t)
	var seen []string
	var walk func(path ...string)
	walk = func(path ...string) {
		name := strings.Join(append([]string{"drover"}, path...), " ")
		seen = append(seen, name)
		help := s.Run(append(slices.Clone(path), "--help")...).Exits(0).Stdout
		if !regexp.MustCompile(`Examples:\n.*drover`).MatchString(help) || !strings.Contains(help, "--json") {
			t.Errorf("%s --help lacks an example or --json:\n%s", name, help)
		}
		for _, below := range operatorSubcommands(s, path) {
			walk(append(slices.Clone(path), below)...)
		}
	}
	walk()
	for _, name := range []string{"drover batch", "drover skill", "drover completion"} {
		if !slices.Contains(seen, name) {
			t.Errorf("the walk missed %s: %v", name, seen)
		}
	}
}

// Outside a workspace and with no arguments most commands refuse, which is one document too.
func TestOperatorGetsOneDocumentFromEveryCommand(t *testing.T) {
	t.Parallel()
	s := drovertest.New(t)
	commands := [][]string{{"completion", "bash"}, {"--version"}, {"status", "--no-such-flag"}, {"no-such-command"}}
	for _, name := range operatorSubcommands(s, nil) {
		// The stdout of mcp is the protocol.
		if name != "mcp" {
			commands = append(commands, []string{name})
		}
	}
	for _, command := range commands {
		dir := "empty/" + strings.Join(command, "")
		s.Write(dir+"/file.txt", "text\n")
		s.Env = append(s.Env, "TMPDIR="+s.Path("home"))
		result := s.Run(append(command, "-C", s.Path(dir), "--json")...)
		var document struct{ Format int }
		if err := json.Unmarshal([]byte(result.Stdout), &document); err != nil || document.Format != model.Format {
			t.Errorf("drover %v --json: %v\n%s", command, err, result.Stdout)
		}
	}
}

// operatorPastes runs every command under "Next:" in a shell outside the workspace.
func operatorPastes(t *testing.T, s *drovertest.Sandbox, ending string) (last string) {
	t.Helper()
	commands := regexp.MustCompile(`(?m)^  (drover .*)$`).FindAllStringSubmatch(ending, -1)
	if len(commands) == 0 {
		t.Fatalf("nothing to type after:\n%s", ending)
	}
	for _, command := range commands {
		shell := exec.Command("sh", "-c", command[1])
		shell.Dir, shell.Env = s.Root, s.Env
		out, err := shell.Output()
		if err != nil && shell.ProcessState.ExitCode() != model.ExitUnfinished {
			t.Fatalf("%s: %v\n%s", command[1], err, out)
		}
		last = string(out)
	}
	return last
}

func TestOperatorCanPasteEveryEnding(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	const workflow = `def analyse(target):
    ask("draft", "Draft.", outputs = ["report.md"])
    return ask("write", "Write.", outputs = ["report.md"])`
	const worker = `echo "$DROVER_ROLE" >>"$SANDBOX/starts"
echo '{"input_tokens": 90, "output_tokens": 10, "cost_usd": 0.25}' >"$DROVER_USAGE_FILE"
[ -e "$SANDBOX/fail" ] && exit 1
[ -e "$SANDBOX/hang" ] && exec sleep 600
echo text >report.md`
	for name, c := range map[string]struct {
		flags []string
		// trouble is a file that is there for the first command only.
		trouble string
		targets int
		want    string
	}{
		"one stop": {trouble: "fail", targets: 1, want: `retry '.*a'\\''s'\n.*\n.* resume\n`},
		"many stops": {
			trouble: "fail", targets: 2, flags: []string{"--max-cost", "7.5"},
			want: `retry --all\n.*\n.* resume --max-cost 7.5\n`,
		},
		"attention": {trouble: "hang", targets: 1, want: `inspect .*\n.*\n.* acknowledge `},
		"cost cap":  {flags: []string{"--max-cost", "0.25"}, targets: 1, want: `resume --max-cost 0.25\n`},
		"token cap": {flags: []string{"--max-tokens", "100"}, targets: 1, want: `resume --max-tokens 100\n`},
		"cap on a target": {
			flags: []string{"--max-cost-per-target", "0.1"}, targets: 2,
			want: `resume --max-cost-per-target 0.4\n`,
		},
		"one withheld":  {flags: []string{"--no-integrate"}, targets: 1, want: `integrate '`},
		"many withheld": {flags: []string{"--no-integrate"}, targets: 2, want: `integrate\n`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := drovertest.Scripted(t, workflow, worker, "reports_usage = true\n")
			args := slices.Concat([]string{"-C", s.Workspace, "analyse"}, c.flags)
			for _, source := range s.Sources([]string{"a's", "b"}[:c.targets]...) {
				args = append(args, strings.TrimPrefix(source, "file://"))
			}
			s.Write(cmp.Or(c.trouble, "none"), "")
			process := s.Start(args...)
			if c.trouble == "hang" {
				s.AwaitLines("starts", 1)
				s.Await("the keeper", func() bool { return len(s.Processes("__keep")) == 1 })
				_ = syscall.Kill(s.Processes("__keep")[0], syscall.SIGKILL)
			}
			ending := process.Finish().Stdout
			drovertest.KillAll(s.State)
			if !regexp.MustCompile(c.want).MatchString(ending) {
				t.Errorf("no %s in:\n%s", c.want, ending)
			}
			if err := os.Remove(s.Path(cmp.Or(c.trouble, "none"))); err != nil {
				t.Fatal(err)
			}
			if last := operatorPastes(t, s, ending); s.Status().Counts[model.Integrated] != c.targets {
				t.Errorf("after\n%s\nthe pasted commands ended with\n%s", ending, last)
			}
		})
	}
}
