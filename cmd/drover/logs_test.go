package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// filesHolding lists the files under the sandbox's state and workspace that contain text.
func filesHolding(s *drovertest.Sandbox, text string) (paths []string) {
	for _, root := range []string{filepath.Join(s.State, "workspaces"), s.Workspace} {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(path)
			if strings.Contains(string(data), text) {
				paths = append(paths, path)
			}
			return err
		})
		if err != nil {
			s.T.Fatal(err)
		}
	}
	return paths
}

func TestSecretsAreWithheldOrMasked(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, oneAsk, `env >"$SANDBOX/seen"; env | tee report.md; env >&2`, "env = [\"LISTED_TOKEN\"]\n")
	s.Env = append(s.Env, "LISTED_TOKEN=dummy-listed-value", "OTHER_TOKEN=dummy-other-value")
	s.Run("analyse", s.Sources("a")[0]).Exits(0)
	seen := s.Read("seen")
	if !strings.Contains(seen, "dummy-listed-value") || strings.Contains(seen, "dummy-other-value") {
		t.Errorf("the worker's environment:\n%s", seen)
	}
	if leaks := filesHolding(s, "dummy-listed-value"); len(leaks) > 0 || len(filesHolding(s, "LISTED_TOKEN=****")) < 3 {
		t.Errorf("the secret is not masked in logs and result; it is in %v", leaks)
	}
}

func TestLogsFollowARunAndMakeEscapesHarmless(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, oneAsk, `printf 'before \033]0;title\007\033[2J\n'`+"\n"+gatedWorker+"printf after", "")
	run := s.Start("analyse", s.Sources("a")[0])
	s.AwaitLines("events", 1)
	follow := s.Command("logs", "-f", "a")
	out, err := os.Create(s.Path("followed"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	follow.Stdout = out
	if err := follow.Start(); err != nil {
		t.Fatal(err)
	}
	s.Await("the first line", func() bool { return strings.Contains(s.Read("followed"), "before") })
	s.Write("open/all", "")
	run.Finish().Exits(0)
	if err := follow.Wait(); err != nil {
		t.Fatal(err)
	}
	got := s.Read("followed")
	hasControls := strings.ContainsAny(got, "\x1b\a")
	if hasControls || strings.Count(got, "before") != 1 || !strings.Contains(got, "write | after\n") {
		t.Errorf("followed:\n%q", got)
	}
}

// The first worker reads its keeper's peak after the flood, and the second the pinned child's.
func TestMemoryStaysFlatHoweverMuchAWorkerPrints(t *testing.T) {
	t.Parallel()
	const workflow = "def analyse(target):\n    ask('flood', 'Go.', ['peak'])\n    return ask('look', 'Go.', ['peak'])\n"
	s := drovertest.Scripted(t, workflow, `
pid=$(awk '/^PPid/ {print $2}' /proc/$PPID/status)
if test $DROVER_ROLE = flood; then
  yes 'a line of a very long log' | head -c 300000000
  pid=$PPID
fi
awk '/^VmHWM/ {print $2}' /proc/$pid/status | tee peak >>"$SANDBOX/peaks"
`, "stall = \"1h\"\n")
	s.Run("analyse", s.Sources("a")[0]).Exits(0)
	peaks := s.Lines("peaks")
	for _, peak := range peaks {
		if kib, err := strconv.Atoi(peak); err != nil || kib > 60<<10 || len(peaks) != 2 {
			t.Errorf("peaks in KiB: %v", peaks)
		}
	}
}

func TestALongPromptArrivesWhole(t *testing.T) {
	t.Parallel()
	const workflow = "def analyse(target):\n    return ask('write', 'é $(x) @/y\\n' * 20000, ['report.md'])\n"
	s := drovertest.Scripted(t, workflow, "sha256sum >report.md", "")
	result := s.Run("analyse", "--json", s.Sources("a")[0]).Exits(0).Summary().Targets[0].Result
	want := fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Repeat("é $(x) @/y\n", 20000))))
	if got := s.Read("workspace/" + string(result) + "/report.md"); !strings.HasPrefix(got, want) {
		t.Errorf("the worker's digest of its prompt is %s, want %s", got, want)
	}
}
