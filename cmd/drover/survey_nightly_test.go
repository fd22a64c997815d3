package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

const actionlintVersion = "v1.7.12"

// nightlyBlock is the first code block of the how-to in a language.
func nightlyBlock(t testing.TB, language string) string {
	page, err := os.ReadFile("../../docs/howto/nightly.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(page), "```"+language+"\n")
	block, _, found := strings.Cut(rest, "```")
	if !found {
		t.Fatalf("the page has no %s block", language)
	}
	return block
}

func nightlyWorkflow(t testing.TB) string { return nightlyBlock(t, "yaml") }

func TestNightlyWorkflowPassesActionlint(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	bin, err := filepath.Abs("../../.tools/actionlint-" + actionlintVersion)
	if err != nil {
		t.Fatal(err)
	}
	actionlint := filepath.Join(bin, "actionlint")
	if !durable.Exists(actionlint) {
		install := exec.Command("go", "install", "github.com/rhysd/actionlint/cmd/actionlint@"+actionlintVersion)
		install.Env = append(os.Environ(), "GOBIN="+bin)
		if out, err := install.CombinedOutput(); err != nil {
			agenttest.Require(t, fmt.Errorf("install actionlint: %w\n%s", err, out))
		}
	}
	lint := func(workflow string) ([]byte, error) {
		cmd := exec.Command(actionlint, "-")
		cmd.Stdin = strings.NewReader(workflow)
		return cmd.CombinedOutput()
	}
	workflow := nightlyWorkflow(t)
	if out, err := lint(workflow); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	if _, err := lint(strings.Replace(workflow, "always()", "allways()", 1)); err == nil {
		t.Error("actionlint passed a broken workflow")
	}
}

// nights is a remote with a workspace in it, and a runner for the how-to's workflow.
type nights struct {
	*drovertest.Sandbox
	remote string
	count  int
	// installs is whether the runner starts without drover. Otherwise it has one, and leaves out the step Install.
	installs bool
}

// newNights lists one target for each name. The worker costs $40 a launch, and runs $SANDBOX/meanwhile if there is one.
func newNights(t *testing.T, names ...string) *nights {
	drovertest.Slow(t)
	_, err := exec.LookPath("jq")
	agenttest.Require(t, err)
	s := drovertest.Scripted(t, `
def analyse(target):
    if target.name == "stops":
        stop("it always does")
    if target.name == "fails":
        fail("the method is wrong")
    return ask("write", "Write.", outputs = ["report.md"])
`, `echo "$DROVER_TARGET" >>"$SANDBOX/starts"
echo '{"input_tokens": 1, "output_tokens": 1, "cost_usd": 40}' >"$DROVER_USAGE_FILE"
cat "$DROVER_SOURCE/README.md" >report.md
if mv "$SANDBOX/meanwhile" "$SANDBOX/once" 2>/dev/null; then "$SANDBOX/once"; fi
`, "reports_usage = true\n")
	s.Commit(map[string]string{"repos.txt": strings.Join(s.Sources(names...), "\n")})
	n := &nights{Sandbox: s, remote: s.Path("remote.git")}
	s.Git("clone", "-q", "--bare", ".", n.remote)
	s.Git("remote", "add", "origin", n.remote)
	s.Write("installers/npm", "#!/bin/sh\n")
	return n
}

// run runs the shell steps as a runner would, and returns the names of those that failed.
func (n *nights) run() (failed []string) {
	n.T.Helper()
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct{ Name, If, Run string }
		}
	}
	if err := yaml.Unmarshal([]byte(nightlyWorkflow(n.T)), &workflow); err != nil {
		n.T.Fatal(err)
	}
	n.count++
	temp := n.Path(fmt.Sprint("runner", n.count))
	checkout := filepath.Join(temp, "checkout")
	n.Git("clone", "-q", "--depth=1", "file://"+n.remote, checkout)
	runner := *n.Sandbox
	runner.Env = slices.DeleteFunc(slices.Clone(n.Env), func(entry string) bool {
		return strings.HasPrefix(entry, "GIT_AUTHOR_") || strings.HasPrefix(entry, "GIT_COMMITTER_")
	})
	runner.Env = append(runner.Env, "DROVER_STATE="+filepath.Join(temp, "state"), "RUNNER_TEMP="+temp,
		"GITHUB_REF=refs/heads/main", fmt.Sprint("GITHUB_RUN_ID=", n.count), "GITHUB_RUN_ATTEMPT=1",
		"GITHUB_PATH="+filepath.Join(temp, "path"))
	git, err := exec.LookPath("git")
	agenttest.Require(n.T, err)
	path := []string{n.Path("installers"), filepath.Dir(git), "/usr/bin", "/bin"}
	if !n.installs {
		path = slices.Insert(path, 0, filepath.Dir(n.Drover))
	}
	n.T.Cleanup(func() { drovertest.KillAll(filepath.Join(temp, "state")) })
	for _, step := range workflow.Jobs["survey"].Steps {
		if step.Run == "" || len(failed) > 0 && step.If != "always()" {
			continue
		}
		if step.Name == "Install" && !n.installs {
			continue
		}
		added := n.Lines(fmt.Sprint("runner", n.count, "/path"))
		runner.Env = append(runner.Env, "PATH="+strings.Join(slices.Concat(added, path), ":"))
		out, err := surveyShell(&runner, checkout, step.Run)
		n.T.Logf("night %d, %s: %v\n%s", n.count, step.Name, err, out)
		if err != nil {
			failed = append(failed, step.Name)
		}
	}
	return failed
}

// expect runs a night, and checks which steps fail and how many results the branch then has.
func (n *nights) expect(branch string, results int, failing ...string) {
	n.T.Helper()
	if failed := n.run(); !slices.Equal(failed, failing) {
		n.T.Fatalf("night %d: the steps %q failed, want %q", n.count, failed, failing)
	}
	if got := strings.Count(n.GitIn(n.remote, "ls-tree", "-r", branch), "provenance.json"); got != results {
		n.T.Fatalf("night %d: %s has %d results, want %d", n.count, branch, got, results)
	}
}

// meanwhile has a colleague push a change while the next night is at work.
func (n *nights) meanwhile(change string) {
	n.Write("meanwhile", "#!/bin/sh\ncd \"$SANDBOX/workspace\" && git pull -q origin main && "+change+
		" && git add -A && git -c user.name=Colleague -c user.email=colleague@example.com "+
		"commit -qm Meanwhile && git push -q origin main\n")
}

func TestNightlyWorkflowInstallsTheDroverThatWasCommitted(t *testing.T) {
	t.Parallel()
	n := newNights(t, "a")
	n.installs = true
	n.expect("main", 0, "Install")

	const version = "4.5.6"
	build := strings.ReplaceAll(nightlyBlock(t, "sh"), "linux/amd64", runtime.GOOS+"/"+runtime.GOARCH)
	makeDist(t, "env", "WORKSPACE="+n.Workspace, "TMPDIR="+t.TempDir(), "MAKEFLAGS=VERSION="+version, "sh", "-ec", build)
	n.Git("add", "ci/drover.tar.gz")
	n.Git("commit", "-qm", "Add drover")
	n.Git("push", "-q", "origin", "main")
	n.expect("main", 1)
	provenance := n.GitIn(n.remote, "grep", "-h", "", "main", "--", "*/provenance.json")
	if !strings.Contains(provenance, `"`+version) {
		t.Errorf("drover %s did not make the result:\n%s", version, provenance)
	}
}

func TestNightlyWorkflowCoversTheListAndPushes(t *testing.T) {
	t.Parallel()
	names := []string{"stops", "a", "b", "c", "d", "e", "f", "g", "h"}
	n := newNights(t, names...)
	n.meanwhile("echo hello >notes.md")
	const last = 8
	for results := 0; results < last; {
		if failed := n.run(); len(failed) > 0 {
			t.Fatalf("failed: %q", failed)
		}
		was := results
		// Four jobs start before the cap of $100 shows, and no more can.
		results = strings.Count(n.GitIn(n.remote, "ls-tree", "-r", "main"), "provenance.json")
		if results <= was || results > was+6 {
			t.Fatalf("night %d went from %d results to %d", n.count, was, results)
		}
	}
	n.expect("main", last)
	if starts := n.Lines("starts"); len(starts) != last {
		t.Errorf("want each target once: %q", starts)
	}
	notes := n.GitIn(n.remote, "show", "main:notes.md")
	turns := n.GitIn(n.remote, "show", "main:turns.txt")
	if notes != "hello" ||
		!strings.HasSuffix(turns, "/stops") || strings.Contains(turns, "\n") {
		t.Errorf("notes.md is %q and turns.txt %q", notes, turns)
	}
}

func TestNightlyWorkflowPushesAfterAFailure(t *testing.T) {
	t.Parallel()
	t.Run("exit code 1", func(t *testing.T) {
		t.Parallel()
		newNights(t, "a", "fails").expect("main", 1, "Analyse")
	})
	t.Run("behind exit code 3", func(t *testing.T) {
		t.Parallel()
		n := newNights(t, "a", "fails", "b", "c", "d", "e", "f", "g", "h")
		failed := n.run()
		if !slices.Equal(failed, []string{"Analyse"}) || !strings.Contains(n.Read("runner1/night.json"), `"pending":`) {
			t.Errorf("failed: %q\n%s", failed, n.Read("runner1/night.json"))
		}
		pushed := strings.Count(n.GitIn(n.remote, "ls-tree", "-r", "main"), "provenance.json")
		if pushed == 0 || pushed != len(n.Lines("starts")) {
			t.Errorf("%d results for the starts %q", pushed, n.Lines("starts"))
		}
	})
}

func TestNightlyWorkflowKeepsResultsThatConflict(t *testing.T) {
	t.Parallel()
	n := newNights(t, "a")
	n.expect("main", 1)
	n.Write("sources/a/README.md", "# changed\n")
	n.GitIn(n.Path("sources/a"), "commit", "-qam", "Change")
	n.meanwhile("echo edited | tee results/m/*/report.md")
	n.expect("drover/night-2-1", 1, "Push")
	for branch, want := range map[string]string{"main": "edited", "drover/night-2-1": "# changed"} {
		if got := n.GitIn(n.remote, "grep", "-h", "", branch, "--", "*/report.md"); got != want {
			t.Errorf("%s has %q, want %q", branch, got, want)
		}
	}
}

// surveyShell runs a script in dir as GitHub Actions does, in the sandbox's environment.
func surveyShell(s *drovertest.Sandbox, dir, script string) ([]byte, error) {
	shell := exec.Command("bash", "-e", "-c", script)
	shell.Dir, shell.Env = dir, s.Env
	return shell.CombinedOutput()
}
