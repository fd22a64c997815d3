package main

import (
	"fmt"
	"os"
	"time"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// slowSSH stands in for ssh: it waits, and runs Git's command on this machine.
const slowSSH = `#!/bin/sh
for command; do :; done
sleep 0.2
exec sh -c "$command"
`

// currentRemotes times a batch that only has to ask each source for its head.
func currentRemotes(r *rig) {
	write(r.path("slow", "ssh"), slowSSH)
	r.makeSources(r.small)
	list := r.listOf("", r.small, func(number int) string { return "ssh://sources.invalid" + r.sourceDir(number) })
	var took []time.Duration
	for _, contender := range r.contenders() {
		contender.env = []string{"PATH=" + r.path("slow") + ":" + os.Getenv("PATH"), "GIT_ALLOW_PROTOCOL=file:ssh"}
		p := contender.workspace()
		p.run("batch", list, "--jobs", jobs)
		before := p.git("rev-parse", "HEAD")
		took = append(took, p.typical("batch", list, "--jobs", jobs))
		if p.git("rev-parse", "HEAD") != before {
			failf("%s analysed a current source again", contender.drover)
		}
	}
	r.note("sources, all on one host, each behind 200 ms", count(r.small))
	if len(took) == 1 {
		r.note("`batch` again", duration(took[0]))
		return
	}
	ratio := float64(took[1]) / float64(took[0])
	figure := fmt.Sprintf("%s; %s: %s: %s", duration(took[0]), drovertest.LastRelease, duration(took[1]), times(ratio))
	r.row("`batch` again", figure, atLeast(ratio, 3, "x as fast"))
}

// deciding runs the Go benchmarks that sit beside the tests of looks and of the store.
func deciding(r *rig) {
	out := r.goTool("test", "./internal/engine/looks", "-run=^$", "-bench=Holds$",
		fmt.Sprintf("-benchtime=%dx", r.rounds), fmt.Sprint("-files=", r.searchedFiles))
	took := reported(out, `([\d.]+) ns/op`, time.Nanosecond)
	r.row(fmt.Sprintf("replaying two searches, a listing and a read in %s files", count(r.searchedFiles)),
		duration(took), within(took, 2*time.Second))

	const few = 100
	out = r.goTool("test", "./internal/engine/answers", "-run=^$", "-bench=Find$", "-timeout=0",
		fmt.Sprint("-benchtime=", r.idle/10), fmt.Sprint("-answers=", r.answers))
	among := func(answers int) time.Duration {
		return reported(out, fmt.Sprintf(`/%d_answers\S*\s+\d+\s+([\d.]+) ns/op`, answers), time.Nanosecond)
	}
	ratio := float64(among(r.answers)) / float64(among(few))
	r.row(fmt.Sprintf("a look-up among %s answers against %s", count(r.answers), count(few)),
		fmt.Sprintf("%s against %s: %s", duration(among(r.answers)), duration(among(few)), times(ratio)),
		atMost(ratio, 2, "x"))
}
