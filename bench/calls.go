package main

import (
	"fmt"
	"os"
	"strings"
)

// calls counts system calls over a whole command, and divides by its targets.
func calls(r *rig) {
	log := r.path("strace.log")
	strace := []string{
		"strace", "--follow-forks", "--seccomp-bpf", "--successful-only", "--output", log,
		"--trace=execve,fsync,fdatasync,syncfs,sync_file_range",
	}
	report := func(what string) {
		trace := string(must(os.ReadFile(log)))
		starts := strings.Count(trace, " execve(")
		syncs := strings.Count(trace, "sync(") + strings.Count(trace, " syncfs(") + strings.Count(trace, " sync_file_range(")
		r.note(fmt.Sprintf("%s, %s targets", what, count(r.small)),
			fmt.Sprintf("%.2f starts, %.2f syncs", float64(starts)/float64(r.small), float64(syncs)/float64(r.small)))
	}
	var last batchRun
	for _, who := range []contender{tuned, inPlace, drover} {
		last = r.runBatch(who, r.small, strace...)
		report(string(who))
	}
	start(last.command(append(strace, r.drover, "resume")...)).wait(0)
	report("`resume` with all finished")
	start(last.command(append(strace, r.drover, "batch", r.list(r.small))...)).wait(0)
	report("the same `batch` again, all current")
	last.checkResults(r.small)
}
