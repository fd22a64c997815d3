package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model"
)

func failurePausesEveryHostAndRetryStaysOnItsHost(t *testing.T, s *server) {
	r := newRig(t, s, `
def analyse(target):
    first = ask("first", "go", outputs = ["report.md"])
    if target.name.endswith("bad"):
        fail("broken")
    return ask("second", "go", outputs = ["report.md"])
`, counted+`[ "$DROVER_ROLE" = second ] && [ -e "$SANDBOX/flaky" ] && exit 1`+"\n"+reports, "")
	r.host("a", 1)
	failed := work(r.Sandbox, 1, "1 failed", "batch", r.list("bad"))
	r.wantIn(string(failed.Paused), "broken")

	r.host("b", 4)
	r.Write("flaky", "")
	stopped := work(r.Sandbox, 2, "1 stopped", "batch", r.list("x"))
	r.want("cause", stopped.Targets[0].Code, model.AttemptsSpent)
	r.remove("flaky")
	work(r.Sandbox, 0, "1 pending", "retry", "x")
	done := work(r.Sandbox, 0, "1 integrated", "resume", "--target", "x")
	r.want("host", done.Targets[0].Host, stopped.Targets[0].Host)
	r.wantStarts("bad", "x", "x", "x")

	// With one run at a time in the fleet, no host starts another after a failure.
	paused := work(r.Sandbox, 3, "3 pending, 1 failed", "batch", r.list("1bad", "2bad", "3bad", "4bad"), "--jobs", "1")
	r.wantIn(string(paused.Paused), "broken")
	r.want("starts", len(r.started()), 5)
}

func costCapIsFleetWide(t *testing.T, s *server) {
	const costs = `echo '{"input_tokens": 1, "output_tokens": 1, "cost_usd": 1}' > "$DROVER_USAGE_FILE"`
	r := newRig(t, s, oneAsk, counted+costs+"\n"+reports, "reports_usage = true\n")
	r.host("a", 1)
	r.host("b", 1)
	names := numbered(10)
	capped := work(r.Sandbox, 3, "", "batch", r.list(names...), "--max-cost", "4")
	r.wantIn(string(capped.Paused), "cost cap of $4")
	// A cap for each host would allow 8.
	r.want("starts", len(r.started()), 4)
	work(r.Sandbox, 0, "1 integrated", "batch", r.list("other"), "--max-cost", "50")
	work(r.Sandbox, 3, "", "resume")
	r.want("starts after other work and a resume that names no cap", len(r.started()), 4+1)
	short := work(r.Sandbox, 3, "", "resume", "--max-cost", "1.5")
	r.wantIn(string(short.Paused), "$0.50 is left")
	r.want("starts under a cap that can finish one run", len(r.started()), 5+1)
	done := work(r.Sandbox, 0, "11 integrated", "resume", "--max-cost", "none")
	r.want("cost", done.Usage.KnownUSD, 11.0)
	r.wantStarts(append([]string{"other"}, names...)...)
}

func usageLimitHoldsEveryHostAndOneProbes(t *testing.T, s *server) {
	// While "limited" exists every launch meets the limit; a launch after that waits at the gate.
	const limited = `if [ -e "$SANDBOX/limited" ]; then cp "$SANDBOX/limited" "$DROVER_RESET_FILE"; exit 75; fi`
	r := newRig(t, s, oneAsk, counted+limited+"\n"+gated+reports, "")
	r.host("a", 1)
	r.Write("limited", fmt.Sprint(time.Now().Add(time.Hour).Unix()))
	held := work(r.Sandbox, 3, "1 pending", "batch", r.list("x"), "--on-limit", "pause")
	r.want("cause", held.Targets[0].Code, model.UsageLimit)
	r.want("holds", len(held.Holds), 1)

	// A new command probes once, whichever hosts its targets are on.
	r.host("b", 1)
	r.host("c", 1)
	held = work(r.Sandbox, 3, "3 pending", "batch", r.list("x", "y", "z"), "--on-limit", "pause")
	r.want("holds", len(held.Holds), 1)
	r.want("launches under the hold", len(r.started()), 2)

	r.remove("limited")
	submitter := r.Start("batch", r.list("x", "y", "z"), "--json")
	r.AwaitLines("starts", 3)
	r.Await("a second to be placed", func() bool { return r.Status().Counts[model.Running] >= 2 })
	// Nothing marks the absence of a second probe, so give each host several chances to make one.
	time.Sleep(3 * time.Second)
	r.want("launches while the probe has no reply", len(r.started()), 3)
	r.Write("open", "")
	finished(r.Sandbox, submitter, 0, "3 integrated")
	r.want("launches", len(r.started()), 5)
}

func intakeRefusesWhatHostsCannotReach(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+reports, "")
	list := r.list("x")
	r.Write("local", r.Path("sources/x")+"\n"+r.locator("x")+"\n"+r.Path("sources/seed")+"\n")
	r.wantIn(r.Run("batch", r.Path("local")).Exits(1).Stderr, "sources/x is a local path", "sources/seed is a local path")
	document := r.Path("sources/x/README.md")
	r.wantIn(r.Run("analyse", "--kind", "documents", document).Exits(1).Stderr, "README.md is a local path")
	r.Write("wide.csv", "source,notes\n"+r.locator("x")+","+strings.Repeat("n", 20_000)+"\n")
	r.wantIn(r.Run("batch", r.Path("wide.csv")).Exits(1).Stderr, "a fleet takes 16384")
	work(r.Sandbox, 0, "1 pending", "batch", list, "--dry-run")
	r.Commit(map[string]string{"methods/m/notes.md": "new"})
	r.wantIn(r.Run("batch", list).Exits(1).Stderr, "is not on origin", "git push")
	r.want("targets", r.Status().Total(), 0)
	r.want("refs on origin", len(r.originRefs("")), 0)
	r.Git("push", "-q")

	// The flag wins over the variable, and the variable over the file.
	r.Write("temporal.toml", "[profile.default]\naddress = \""+s.address()+"\"\nnamespace = \"other\"\n")
	r.Env = slices.DeleteFunc(r.Env, func(entry string) bool { return strings.HasPrefix(entry, "TEMPORAL_") })
	r.Env = append(r.Env, "TEMPORAL_CONFIG_FILE="+r.Path("temporal.toml"))
	const secret = "hunter2-token"
	sent := r.Run("analyse", "https://user:"+secret+"@"+s.address()+"/a/b", "--detach").Exits(0)
	r.wantIn(sent.Stderr, "credentials in the list are not sent")
	work(r.Sandbox, 0, "1 stopped", "cancel", "--all")
	r.Env = append(r.Env, "TEMPORAL_NAMESPACE=default")
	r.want("targets in the default namespace", r.Status().Total(), 0)
	work(r.Sandbox, 0, "1 stopped", "status", "--namespace", "other")
	r.wantIn(r.Run("status", "--tls").Exits(1).Stderr, "cannot reach Temporal")
	if text := s.payloads("other"); !strings.Contains(text, "/a/b") || strings.Contains(text, secret) {
		t.Errorf("the server should know the target and not its credential:\n%s", text)
	}
}
