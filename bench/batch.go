package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// contender is a way to run a batch.
type contender string

const (
	tuned  contender = "tuned script"
	drover contender = "drover"
	// inPlace is given file:// URLs, which drover reads without a clone. All others clone.
	inPlace contender = "drover, with `file://` sources"
)

// batchRun is one contender's batch. Its figures are for each target.
type batchRun struct {
	place
	*process
	targets   int
	wall, cpu time.Duration
}

// runBatch runs a batch in a fresh workspace, under the wrapper if there is one, and checks what it committed.
func (r *rig) runBatch(who contender, targets int, wrapper ...string) batchRun {
	list := r.list(targets)
	if who == inPlace {
		list = r.listOf("", targets, r.onDisk)
	}
	p := r.workspace()
	argv := []string{r.drover, "batch", list, "--jobs", jobs, "--json"}
	if who == tuned {
		script := filepath.Join(r.module, "bench", "baseline.sh")
		argv = []string{script, p.root, list, p.state(), filepath.Join(p.root, worker), jobs}
	}
	batch := start(p.command(append(wrapper, argv...)...)).wait(0)
	p.checkResults(targets)
	return batchRun{p, batch, targets, batch.took / time.Duration(targets), batch.cpu() / time.Duration(targets)}
}

// checkResults insists on a commit for each target, with the right report, in a clean checkout.
func (p place) checkResults(targets int) {
	p.write(".git/expected", place{p.rig, p.path("source")}.git("ls-files")+"\n")
	report := p.git("hash-object", ".git/expected")
	reports := strings.Count(p.git("ls-tree", "-r", "HEAD", "results"), report)
	commits := p.git("rev-list", "--count", "--no-merges", "HEAD")
	if dirt := p.git("status", "--porcelain"); reports != targets || commits != strconv.Itoa(targets+1) || dirt != "" {
		failf("%d targets left %d right reports and %s commits in %s\n%s", targets, reports, commits, p.root, dirt)
	}
}

// disk is the scratch space that the batch left, which for drover includes the pinned binary.
func (l batchRun) disk() int64 {
	kib := strings.Fields(start(l.command("du", "-sk", l.state())).wait(0).text())[0]
	return must(strconv.ParseInt(kib, 10, 64)) << 10 / int64(l.targets)
}

func (l batchRun) String() string {
	return fmt.Sprintf("%s (CPU %s)", duration(l.wall), duration(l.cpu))
}

// medianRuns has the contenders take turns, so that a busy minute falls on all alike.
func (r *rig) medianRuns(targets, rounds int, contenders ...contender) map[contender]batchRun {
	runs := map[contender][]batchRun{}
	for range rounds {
		for _, who := range contenders {
			runs[who] = append(runs[who], r.runBatch(who, targets))
		}
	}
	medians := map[contender]batchRun{}
	for _, who := range contenders {
		slices.SortFunc(runs[who], func(a, b batchRun) int { return cmp.Compare(a.wall, b.wall) })
		medians[who] = runs[who][rounds/2]
		r.note(fmt.Sprintf("time for each of %s targets: %s", count(targets), who), medians[who].String())
	}
	return medians
}

func (r *rig) compare(ours, theirs batchRun, least float64) {
	ratio := float64(theirs.wall) / float64(ours.wall)
	r.row(fmt.Sprintf("speed against the script, %s targets", count(ours.targets)),
		times(ratio), atLeast(ratio, least, "x"))
}

func (r *rig) compareDisk(ours, tuned batchRun) {
	our, their := ours.disk(), tuned.disk()
	ratio := float64(our) / float64(their)
	r.row(fmt.Sprintf("scratch disk for each of %s targets, against the script", count(ours.targets)),
		fmt.Sprintf("%s against %s: %s", megabytes(our), megabytes(their), times(ratio)), atMost(ratio, 2, "x"))
}

func smallBatch(r *rig) {
	runs := r.medianRuns(r.small, r.batches, drover, tuned, inPlace)
	r.compare(runs[drover], runs[tuned], 2)
	r.compareDisk(runs[drover], runs[tuned])
}

func mediumBatch(r *rig) {
	runs := r.medianRuns(r.medium, 1, drover, tuned)
	r.compare(runs[drover], runs[tuned], 3)
	r.compareDisk(runs[drover], runs[tuned])
	r.refills(runs[drover])
}

// listed decodes the targets of a command's --json output.
func (p *process) listed() []model.Target {
	var summary struct{ Targets []model.Target }
	check(json.Unmarshal(p.stdout.Bytes(), &summary))
	return summary.Targets
}

// refills measures from each pinned child's receipt to the next claim of its slot.
func (r *rig) refills(l batchRun) {
	targets := l.listed()
	slices.SortFunc(targets, func(a, b model.Target) int { return a.Started.Compare(b.Started) })
	var gaps []time.Duration
	freed := map[int]time.Time{}
	for _, t := range targets {
		if ended, used := freed[t.Slot]; used {
			gaps = append(gaps, t.Started.Sub(ended))
		}
		receipt, _, err := durable.ReadJSON[model.Receipt](job.Job(filepath.Dir(string(t.Worktree))).ReceiptPath())
		check(err)
		freed[t.Slot] = receipt.Ended
	}
	worst := percentile(gaps, 99)
	r.row(fmt.Sprintf("a run's end to the next claim, %s targets", count(l.targets)),
		fmt.Sprintf("median %s, p99 %s", duration(percentile(gaps, 50)), duration(worst)), within(worst, 20*time.Millisecond))
}

// firstClaim is how long the process took to claim a run.
func (p *process) firstClaim() time.Duration {
	var delays []time.Duration
	for _, t := range p.listed() {
		if t.Started.After(p.began) {
			delays = append(delays, t.Started.Sub(p.began))
		}
	}
	return percentile(delays, 0)
}
