package main

import (
	"fmt"
	"testing"
	"time"
)

// BenchmarkOneHostAgainstThree times the same batch, from the command's start to
// its exit, on one host and on three. Each agent sleeps.
func BenchmarkOneHostAgainstThree(b *testing.B) {
	const targets, jobs, seconds = 48, 2, 4
	server := newServer(b)
	batch := func(hosts int) time.Duration {
		r := newRig(b, server, oneAsk, counted+fmt.Sprintln("sleep", seconds)+reports, "")
		for i := range hosts {
			defer r.host(fmt.Sprint("h", i), jobs).kill()
		}
		names := numbered(targets)
		list, began := r.list(names...), time.Now()
		work(r.Sandbox, 0, fmt.Sprint(targets, " integrated"), "batch", list)
		took := time.Since(began)
		r.wantStarts(names...)
		return took
	}
	var one, three time.Duration
	for b.Loop() {
		one, three = one+batch(1), three+batch(3)
	}
	b.ReportMetric(one.Seconds()/float64(b.N), "s-on-one")
	b.ReportMetric(three.Seconds()/float64(b.N), "s-on-three")
	b.ReportMetric(float64(one)/float64(three), "speedup")
}
