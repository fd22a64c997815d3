package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/sys/logfile"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

const (
	floodBytes = "100000000"
	logBound   = logfile.Head + logfile.Tail + 1<<20
	cutMarker  = "bytes of this log are cut here]"
)

// awaitBounded returns once a log has had a flood and takes no more room than its bound.
func (r *rig) awaitBounded(pattern string) {
	r.T.Helper()
	r.Await(pattern+" to be bounded", func() bool {
		var stat syscall.Stat_t
		logs := r.glob(pattern)
		return len(logs) > 0 && syscall.Stat(logs[0], &stat) == nil && stat.Size >= 100e6 && stat.Blocks*512 <= logBound
	})
}

func (r *rig) wantCompact(pattern string, parts ...string) {
	r.T.Helper()
	data, err := os.ReadFile(r.glob(pattern)[0])
	r.must(err)
	if len(data) > logBound {
		r.T.Errorf("%s has %d bytes", pattern, len(data))
	}
	for _, part := range append(parts, cutMarker) {
		if !strings.Contains(string(data), part) {
			r.T.Errorf("%s lacks %q", pattern, part)
		}
	}
}

func TestAFloodIsBoundedMaskedAndFollowed(t *testing.T) {
	t.Parallel()
	const secret = "dummy-listed-value"
	r := newRig(t, rigOneStep, "env = [\"LISTED_TOKEN\"]\n")
	r.Env = append(r.Env, "LISTED_TOKEN="+secret)
	r.Write("hook", `echo first words
yes "$(printf '%900s' $LISTED_TOKEN$LISTED_TOKEN)" | head -c `+floodBytes+`; echo
yes $LISTED_TOKEN | tr -d '\n' | head -c 100000008 >&2`)
	r.hold("a")
	controller := r.analyse(1, "a")
	r.awaitBounded("runs/*/evidence/*/1.1/stdout")
	r.awaitBounded("runs/*/evidence/*/1.1/stderr")
	follow := r.Command("logs", "-f", "sources/a")
	followed, err := os.Create(r.Path("followed"))
	r.must(err)
	defer followed.Close()
	follow.Stdout = followed
	r.must(follow.Start())
	r.Await("the cut to be shown", func() bool { return strings.Contains(r.Read("followed"), cutMarker) })
	r.release("a")
	controller.Finish().Exits(0)
	r.must(follow.Wait())

	r.wantCompact("runs/*/evidence/*/1.1/stdout", "first words", "a draft 1")
	r.wantCompact("runs/*/evidence/*/1.1/stderr")
	if text := r.Read("followed"); strings.Count(text, "first words") != 1 || strings.Count(text, "a draft 1") != 1 {
		t.Errorf("the follower saw %.100q ... %q", text, text[len(text)-100:])
	}
	// Half a secret is left where a cut comes before the masking.
	stderr, err := os.ReadFile(r.glob("runs/*/evidence/*/1.1/stderr")[0])
	r.must(err)
	if lines := strings.Split(string(stderr), "\n"); strings.Trim(lines[0]+lines[2], "*") != "" {
		t.Errorf("stderr is not all masked")
	}
	if leaks := filesHolding(r.Sandbox, secret); len(leaks) > 0 {
		t.Errorf("the secret is in %s", leaks)
	}
}

func TestTheLogsOfAnInstallAndAWorkflowAreBounded(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigSteps+`
def analyse(target):
    for i in range(100):
        print(i, "x" * 1000000)
    return {"report.md": step("draft")}
`, rigInstall)
	r.Write("hook", `if [ $role = install ]; then yes | head -c `+floodBytes+`; echo installed; fi`)
	r.analyse(1, "a").Finish().Exits(0)
	r.wantCompact("runs/*/install/stdout", "installed")
	r.wantCompact("runs/*/drover.log", "0 xxx", "99 xxx")
}

func TestStdoutThatIsDataIsWholeOrRefused(t *testing.T) {
	t.Parallel()
	const printer = `head -c %d /dev/zero | tr '\0' x`
	s := newTeam(t, leadAndHelper, "lead.1) "+fmt.Sprintf(printer, harness.MaxReply)+" ;;\n"+
		"lead.2) "+fmt.Sprintf(printer, 100_000_000)+" ;;")
	whole := strings.Repeat("x", harness.MaxReply)
	if reply := s.Run("ask", "lead", "Go.").Exits(0).Stdout; strings.TrimSpace(reply) != whole {
		t.Errorf("the reply has %d bytes", len(reply))
	}
	reply := s.Run("ask", "lead", "More.", "--session", s.sessions()[0].ID).Exits(0).Stdout
	if rest := strings.TrimPrefix(reply, whole); !strings.HasPrefix(rest, "\n[drover: the reply is cut") {
		t.Errorf("the long reply ends in %.100q", rest)
	}

	r := newRig(t, `
def analyse(target):
    out = run(["sh", "-c", "yes | head -c " + target.name]).stdout
    return {"report.md": str(out.count("y\n"))}
`, "")
	result := r.analyse(1, "60000000").Finish().Exits(0).Summary().Targets[0].Result
	r.wantText(r.Read("workspace/"+string(result)+"/report.md"), "30000000")
	r.wantText(string(r.analyse(1, floodBytes).Finish().Exits(1).Summary().Targets[0].Reason), "over the limit of 64 MiB")
}

// flood appends to a log as a tool would that has inherited it.
func (r *rig) flood(path string) {
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	r.must(err)
	defer log.Close()
	for range 100 {
		_, err := log.WriteString(strings.Repeat(`{"type":"noise"}`+"\n", 60_000))
		r.must(err)
	}
}

// A real CLI's events lie in the middle of a flood, which goes on after its keeper has died.
func TestAnOrphansAnswerOutlastsAFlood(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	r, model, letAnswer := newWaitingClaude(t)
	controller := r.analyse(1, "a")
	r.Await("the first request", func() bool { return len(model.Requests()) > 0 })
	const pattern = "runs/*/evidence/*/1.1/stdout"
	orphan := launch.Launch(filepath.Dir(r.glob(pattern)[0]))
	tool := exec.Command("sleep", "600")
	tool.Env = []string{"DROVER_LAUNCH=" + orphan.ID()}
	r.must(tool.Start())
	endTool := sync.OnceFunc(func() { _, _ = tool.Process.Kill(), tool.Wait() })
	defer endTool()

	r.flood(orphan.Stdout())
	r.kill(launch.KeeperRole)
	controller.Finish().Exits(3)
	letAnswer()
	r.Await("Claude to exit", func() bool { return len(orphan.Processes()) == 1 })
	r.flood(orphan.Stdout())
	r.awaitBounded(pattern)
	endTool()

	paid := len(model.Requests())
	r.Run("acknowledge", "--use-answer", "sources/a").Exits(0)
	target := r.Run("resume", "--json").Exits(0).Summary().Targets[0]
	r.wantText(r.Read("workspace/"+string(target.Result)+"/report.md"), "paid for once")
	if len(model.Requests()) != paid || target.CostUSD == nil || *target.CostUSD == 0 {
		t.Errorf("the model got %d requests after %d, and the run cost %v", len(model.Requests()), paid, target.Usage)
	}
	r.wantCompact(pattern, `"type":"result"`)
	r.awaitQuiet()
}
