package main

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

const oneAsk = "def analyse(target):\n    return ask('write', 'Report.', ['report.md'])\n"

// gatedWorker logs "+NAME" and "-NAME" in events, and between them waits for open/NAME or open/all.
const gatedWorker = `name=${DROVER_TARGET##*/}${DROVER_ROLE#write}
echo "+$name" >>"$SANDBOX/events"
until test -e "$SANDBOX/open/$name" -o -e "$SANDBOX/open/all"; do sleep 0.02; done
echo "$name" >report.md
echo "-$name" >>"$SANDBOX/events"
`

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

// atWork replays a gatedWorker's events.
func atWork(s *drovertest.Sandbox) (now []string, peak int) {
	for _, event := range s.Lines("events") {
		if name := event[1:]; event[0] == '+' {
			now = append(now, name)
		} else {
			now = slices.DeleteFunc(now, func(other string) bool { return other == name })
		}
		peak = max(peak, len(now))
	}
	return now, peak
}

func expectCounts(t *testing.T, summary drovertest.Summary, want map[model.Status]int) {
	t.Helper()
	if !maps.Equal(summary.Counts, want) {
		t.Fatalf("counts are %v, want %v\n%+v", summary.Counts, want, summary.Targets)
	}
}

// Workers are let go one at a time, and each time the slot must fill again
// while the slow target and the two others still wait.
func TestNoSlotIdlesAndNeverMoreThanFourRun(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	s := drovertest.Scripted(t, oneAsk, gatedWorker, "")
	names := append([]string{"slow"}, numbered("quick", 20)...)
	batch := s.Start(append([]string{"analyse", "--json"}, s.Sources(names...)...)...)
	for finished := range 20 {
		var now []string
		s.Await("every slot to be at work", func() bool {
			now, _ = atWork(s)
			return len(now) == min(4, 21-finished) && len(s.Lines("events")) == 2*finished+len(now)
		})
		s.Write("open/"+now[slices.IndexFunc(now, func(name string) bool { return name != "slow" })], "")
	}
	// Results are committed as their runs finish, not when the batch does.
	s.Await("the quick results", func() bool { return s.Status().Counts[model.Integrated] == 20 })
	s.Write("open/slow", "")
	expectCounts(t, batch.Finish().Exits(0).Summary(), map[model.Status]int{model.Integrated: 21})
	if _, peak := atWork(s); peak != 4 {
		t.Errorf("%d ran at once, want 4", peak)
	}
}

func TestARunHasAtMostItsWorkers(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, `def analyse(target):
    return parallel([lambda i = i: ask("write%d" % i, "Report.", ["report.md"]) for i in range(6)])[5]
`, gatedWorker, "")
	run := s.Start("analyse", "--workers", "2", "--json", s.Sources("a")[0])
	s.Await("two roles in the status", func() bool {
		status := s.Status()
		return len(status.Targets) == 1 && len(status.Targets[0].Roles) == 2 && len(s.Lines("events")) >= 2
	})
	s.Write("open/all", "")
	result := run.Finish().Exits(0).Summary().Targets[0].Result
	if _, peak := atWork(s); peak != 2 || s.Read("workspace/"+string(result)+"/report.md") != "a5\n" {
		t.Errorf("%d workers ran at once, want 2, and the last branch's value", peak)
	}
}

func TestASecondControllerIsRefusedAndTheUserMayCommit(t *testing.T) {
	t.Parallel()
	s := drovertest.Scripted(t, oneAsk, gatedWorker, "")
	sources := s.Sources("a", "b", "c")
	recorded := s.Git("rev-parse", "HEAD")
	first := s.Start("analyse", "--jobs", "1", "--json", sources[0], sources[1])
	s.AwaitLines("events", 1)
	for _, command := range [][]string{
		{"analyse", sources[2]}, {"resume"}, {"prepare", sources[2]}, {"run"}, {"integrate"},
	} {
		if refused := s.Run(command...).Exits(1); !strings.Contains(refused.Stderr, "another drover") {
			t.Errorf("%v: %s", command, refused.Stderr)
		}
	}
	expectCounts(t, s.Status(), map[model.Status]int{model.Running: 1, model.Pending: 1})

	s.Commit(map[string]string{"methods/m/workflow.star": "def analyse(target):\n    fail('too new')\n"})
	users := s.Git("rev-parse", "HEAD")
	s.Write("open/all", "")
	for _, target := range first.Finish().Exits(0).Summary().Targets {
		if string(target.MethodCommit) != recorded {
			t.Errorf("%s ran at %s, want %s", target.Identity, target.MethodCommit, recorded)
		}
	}
	if got := s.Git("rev-parse", "HEAD~2"); got != users || s.Git("status", "--porcelain") != "" {
		t.Errorf("the two results do not sit cleanly on the user's commit")
	}
}

func TestSixteenWorktreesAtOnceLeaveNoBranch(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	s := drovertest.Scripted(t, oneAsk, gatedWorker, "")
	config := s.Read("workspace/.git/config")
	batch := s.Start(append([]string{"analyse", "--jobs", "16"}, s.Sources(numbered("t", 16)...)...)...)
	s.AwaitLines("events", 16)
	s.Write("open/all", "")
	batch.Finish().Exits(0)
	refs := s.Git("for-each-ref", "--format=%(refname)")
	if refs != "refs/heads/main" || s.Read("workspace/.git/config") != config {
		t.Errorf("the repository's refs or settings changed: %s", refs)
	}
}

// The sources are modules that this test binary was built from, so they are in the module cache.
func TestTwentyRealSourceTrees(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	const folderOfDependency = "{{with .Module}}{{if not .Main}}{{.Dir}}{{end}}{{end}}"
	out, err := exec.Command("go", "list", "-deps", "-test", "-f", folderOfDependency, ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	trees := slices.Compact(slices.Sorted(strings.FieldsSeq(string(out))))
	// These hold hundreds of megabytes of generated code.
	trees = slices.DeleteFunc(trees, func(dir string) bool {
		return strings.Contains(dir, "modernc.org/sqlite") || strings.Contains(dir, "modernc.org/libc")
	})
	if len(trees) < 20 {
		t.Fatalf("only %d modules", len(trees))
	}
	s := drovertest.New(t)
	s.Run("init").Exits(0)
	s.Write("list.txt", strings.Join(trees[:20], "\n"))
	batch := []string{"batch", s.Path("list.txt"), "--method", "inventory", "--json"}

	summary := s.Run(batch...).Exits(0).Summary()
	expectCounts(t, summary, map[model.Status]int{model.Integrated: 20})
	for _, target := range summary.Targets {
		touched := strings.Fields(s.Git("show", "--name-only", "--format=", string(target.Commit)))
		folder := string(target.Result)
		if len(touched) != 3 || filepath.Dir(touched[0]) != folder || filepath.Dir(touched[2]) != folder {
			t.Errorf("the commit of %s holds %v", target.Identity, touched)
		}
	}
	runs := func() []string { found, _ := filepath.Glob(s.State + "/workspaces/*/runs/*"); return found }
	before := runs()
	expectCounts(t, s.Run(batch...).Exits(0).Summary(), map[model.Status]int{model.Current: 20})
	if len(before) != 20 || !slices.Equal(runs(), before) || s.Git("rev-list", "--count", "HEAD") != "21" {
		t.Errorf("the second call made runs or commits")
	}
}
