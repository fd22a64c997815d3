package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
)

// idle has four runs that wait, in each of the ways that a run can.
func idle(r *rig) {
	r.waiting("asleep", "a silent command", "workspaces/*/runs/*/evidence/*/*/started")
	r.waiting("agent", "an agent that logs every second", "workspaces/*/runs/*/evidence/*/*/started")
	r.waiting("limited", "under a hold", "workspaces/*/held/*/*")
}

// waiting measures once each of the runs has a file that matches sign.
func (r *rig) waiting(profile, what, sign string) {
	const runs = 4
	p := r.workspace()
	// The workers must be cancelled also if the benchmark is.
	lasting := *r
	lasting.ctx = context.WithoutCancel(r.ctx)
	controller := p.start("batch", r.list(runs), "--profile", profile)
	defer func() {
		place{&lasting, p.root}.run("cancel", "--all")
		<-controller.exited
	}()
	controller.until(func() bool { return len(must(filepath.Glob(filepath.Join(p.state(), sign)))) == runs })

	type waiter struct {
		name    string
		pids    []int
		bounded bool
	}
	waiters := []waiter{
		{"controller", []int{controller.Process.Pid}, true},
		{"pinned child", p.inRole(job.ChildRole), true},
	}
	if profile != "limited" {
		waiters = append(waiters, waiter{"keeper", p.inRole(launch.KeeperRole), true})
	}
	if profile == "agent" {
		for _, args := range [][]string{{"logs", "-f", r.source(0)}, {"status", "--watch"}} {
			watcher := p.start(args...)
			defer func() { <-watcher.interrupt().exited }()
			waiters = append(waiters, waiter{fmt.Sprintf("`%s %s`", args[0], args[1]), []int{watcher.Process.Pid}, false})
		}
	}
	time.Sleep(r.idle / 5)
	before, began := map[int]time.Duration{}, time.Now()
	for _, w := range waiters {
		for _, pid := range w.pids {
			before[pid] = cpuSoFar(pid)
		}
	}
	time.Sleep(r.idle)
	for _, w := range waiters {
		var used []time.Duration
		for _, pid := range w.pids {
			used = append(used, cpuSoFar(pid)-before[pid])
		}
		share, g := 100*float64(percentile(used, 100))/float64(time.Since(began)), goal{}
		if w.bounded {
			g = atMost(share, 0.5, "%")
		}
		r.row(w.name+", "+what, fmt.Sprintf("%.3f%%", share), g)
	}
}
