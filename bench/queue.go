package main

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/drover-cli/drover/internal/model"
)

// longQueue records a long list, works on its first targets, and drains.
func longQueue(r *rig) {
	// Only the first few are ever claimed.
	r.source(min(r.queued, r.medium))
	table := r.listOf("source,name,team,tier,ticket\n", r.queued, func(n int) string {
		return fmt.Sprintf("%s,Service %d,team-%d,%d,TICKET-%d", remote(n), n, n%40, n%3, n)
	})
	r.memory(r.workspace(), "a CSV list with three params, `--json`", "batch", table, "--json")
	list := r.listOf("", r.queued, remote)
	r.memory(r.workspace(), "a plain list", "batch", list)
	p := r.workspace()
	first := r.memory(p, "a plain list, `--json`", "batch", list, "--json")
	again := r.memory(p, "the same command again", "batch", list, "--json")
	resumed := r.memory(p, "`resume --json`", "resume", "--json")

	if recorded := len(p.run("status", "--json").listed()); recorded != r.queued {
		failf("the queue holds %d of %d targets", recorded, r.queued)
	}
	at := fmt.Sprintf(" at %s queued", count(r.queued))
	status := p.typical("status")
	r.row("`status`"+at, duration(status), within(status, 50*time.Millisecond))
	r.note("`status --json`"+at, duration(p.typical("status", "--json")))
	r.note("first claim of `batch`"+at, duration(first.firstClaim()))
	r.note("first claim of the same `batch` again", duration(again.firstClaim()))
	r.note("first claim of `resume`"+at, duration(resumed.firstClaim()))
	r.note("`add` of one more", duration(p.run("add", remote(r.queued)).took))
	r.note("`cancel --all`", duration(p.run("cancel", "--all").took))
	r.note("`status` with all of them stopped", duration(p.typical("status")))
	r.note("`retry --all`", duration(p.run("retry", "--all").took))
}

// memory reports the peak of a controller, from reading its list to printing its summary.
func (r *rig) memory(p place, what string, args ...string) *process {
	runs := func() int {
		return len(must(filepath.Glob(filepath.Join(p.state(), "workspaces/*/runs/*/receipt.json"))))
	}
	before := runs()
	controller := p.start(args...)
	peak := make(chan int64, 1)
	go func() { peak <- controller.peakMemory() }()
	controller.until(func() bool { return runs() >= before+r.small/4 })
	controller.interrupt().wait(model.ExitUnfinished)
	bytes := <-peak
	if bytes == 0 {
		failf("the memory of %s could not be read", controller)
	}
	measure := fmt.Sprintf("controller's peak memory at %s queued: %s", count(r.queued), what)
	r.row(measure, megabytes(bytes), atMost(float64(bytes)/1e6, 100, " MB"))
	return controller
}
