package main

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTwoHundredTargetsSurviveTheDeathOfAWorkerTheSubmitterAndTheServer(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	// While "stall" exists no worker ends, so each kill hits runs that are at work.
	r := newRig(t, server, oneAsk, counted+`while [ -e "$SANDBOX/stall" ]; do sleep 0.1; done`+"\n"+reports, "")
	hosts := []*host{r.host("a", 3), r.host("b", 3), r.host("c", 3)}
	names := numbered(200)
	list := r.list(names...)
	submitter := r.Start("batch", list, "--json")

	r.AwaitLines("starts", 30)
	r.Write("stall", "")
	r.Await("a worker on b", func() bool { return len(hosts[1].Processes("__keep")) > 0 })
	hosts[1].kill()
	hosts[1].start()
	r.remove("stall")

	r.AwaitLines("starts", 80)
	kill(submitter)
	r.AwaitLines("starts", 100)
	submitter = r.Start("resume", "--json", "--push")

	r.AwaitLines("starts", 140)
	server.kill()
	server.start()

	summary := finished(r.Sandbox, submitter, 0, "200 integrated")
	r.wantStarts(names...)
	r.want("result commits", commits(r.Sandbox), len(names))
	r.want("the working copy's changes", r.Git("status", "--porcelain"), "")
	r.want("origin's branch", r.GitIn(r.Path("origin.git"), "rev-parse", "main"), r.Git("rev-parse", "HEAD"))
	r.want("refs left on origin", strings.Join(r.originRefs(""), " "), "refs/drover/fleet")
	ranOn := map[string]bool{}
	for _, target := range summary.Targets {
		report := r.Read(filepath.Join("workspace", string(target.Result), "report.md"))
		name, host, _ := strings.Cut(strings.TrimSpace(report), " by ")
		r.want("the report of "+target.Identity, name, filepath.Base(target.Identity))
		ranOn[host] = true
	}
	r.want("hosts that worked", len(ranOn), 3)
}

func TestDroverDoesNotLinkTemporal(t *testing.T) {
	t.Parallel()
	for program, want := range map[string]bool{"../drover": false, ".": true} {
		out, err := exec.Command("go", "list", "-deps", program).Output()
		if err != nil {
			t.Fatal(err)
		}
		if links := strings.Contains(string(out), "go.temporal.io/"); links != want {
			t.Errorf("%s links Temporal: %v", program, links)
		}
	}
}
