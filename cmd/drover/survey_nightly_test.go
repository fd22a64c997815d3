package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

const actionlintVersion = "v1.7.12"

// nightlyWorkflow is the workflow file of the how-to.
func nightlyWorkflow(t testing.TB) string {
	page, err := os.ReadFile("../../docs/howto/nightly.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, _ := strings.Cut(string(page), "```yaml\n")
	workflow, _, found := strings.Cut(rest, "```")
	if !found {
		t.Fatal("the page has no workflow")
	}
	return workflow
}

func TestNightlyWorkflowPassesActionlint(t *testing.T) {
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
}

// newNights lists one target for each name. The worker costs $40 a launch, and runs $SANDBOX/meanwhile if there is one.
func newNights(t *testing.T, names ...string) *nights {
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
	for _, installer := range []string{"go", "npm"} {
		s.Write("installers/"+installer, "#!/bin/sh\n")
	}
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
		"GITHUB_REF=refs/heads/main", fmt.Sprint("GITHUB_RUN_ID=", n.count), "GITHUB_RUN_ATTEMPT=1")
	n.T.Cleanup(func() { drovertest.KillAll(filepath.Join(temp, "state")) })
	for _, step := range workflow.Jobs["survey"].Steps {
		if step.Run == "" || len(failed) > 0 && step.If != "always()" {
			continue
		}
		out, err := surveyShell(&runner, checkout, `PATH="$SANDBOX/installers:$PATH"`+"\n"+step.Run)
		if n.T.Logf("night %d, %s: %v\n%s", n.count, step.Name, err, out); err != nil {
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
		" && git add -A && git -c user.name=Colleague -c user.email=colleague@example.com commit -qm Meanwhile && git push -q origin main\n")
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
		if results = strings.Count(n.GitIn(n.remote, "ls-tree", "-r", "main"), "provenance.json"); results <= was || results > was+6 {
			t.Fatalf("night %d went from %d results to %d", n.count, was, results)
		}
	}
	n.expect("main", last)
	if starts := n.Lines("starts"); len(starts) != last {
		t.Errorf("want each target once: %q", starts)
	}
	if notes, turns := n.GitIn(n.remote, "show", "main:notes.md"), n.GitIn(n.remote, "show", "main:turns.txt"); notes != "hello" ||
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
		if failed := n.run(); !slices.Equal(failed, []string{"Analyse"}) || !strings.Contains(n.Read("runner1/night.json"), `"pending":`) {
			t.Errorf("failed: %q\n%s", failed, n.Read("runner1/night.json"))
		}
		if pushed := strings.Count(n.GitIn(n.remote, "ls-tree", "-r", "main"), "provenance.json"); pushed == 0 || pushed != len(n.Lines("starts")) {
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
