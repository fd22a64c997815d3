package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

// These sections put the built-in worker, which comes first, beside the agent CLIs.

// sideBySide prints a figure of each worker. The target is the built-in worker's.
func (r *rig) sideBySide(measure string, figure func(worker int) string, g goal) {
	var figures []string
	for i, cli := range r.workers {
		figures = append(figures, fmt.Sprintf("%s: %s", cli, figure(i)))
	}
	r.row(measure, strings.Join(figures, "; "), g)
}

// eachWorker measures every kind of worker in a trial of its own.
func eachWorker[T any](r *rig, rounds int, measure func(*trial) T) (figures []T) {
	for _, cli := range r.workers {
		func() {
			t := r.newTrial(cli, investigator(rounds, false))
			defer t.close()
			figures = append(figures, measure(t))
		}()
	}
	return figures
}

// spent is what some work sent to the model.
type spent struct {
	tokens             inputTokens
	requests, standing int
}

func (t *trial) spent() spent {
	requests := t.requests()
	return spent{t.tokens(), len(requests), requests[0].standing}
}

func workerTokens(r *rig) {
	reviews := r.bills(fmt.Sprintf("`review` of %d small repositories", r.reviews), 1, 0.5,
		"batch", r.listOf("", r.reviews, r.onDisk), "--method", "review")
	r.bills("a long investigation", r.longRounds, 0, "analyse", r.longSource())
	r.sideBySide("system prompt and tools", func(i int) string { return kilobytes(reviews[i].standing) },
		atMost(float64(reviews[0].standing)/1000, 4, " kB"))
}

func kilobytes(bytes int) string { return fmt.Sprintf("%.1f kB", float64(bytes)/1000) }

// bills prints what a command costs with each worker. most, unless 0, is the built-in worker's target,
// as a share of the cheapest CLI's bill.
func (r *rig) bills(work string, rounds int, most float64, command ...string) []spent {
	measure := func(t *trial) spent {
		t.run(command...)
		return t.spent()
	}
	all := eachWorker(r, rounds, measure)
	r.sideBySide("requests, "+work, func(i int) string { return count(all[i].requests) }, goal{})
	r.sideBySide("input tokens: plain + written + read", func(i int) string {
		t := all[i].tokens
		return strings.Join([]string{count(t.plain), count(t.written), count(t.read)}, " + ")
	}, goal{})
	r.sideBySide("billed, in tokens at the plain price", func(i int) string { return count(all[i].tokens.billed()) },
		goal{})

	cheapest := slices.MinFunc(all[1:], func(a, b spent) int { return a.tokens.billed() - b.tokens.billed() })
	against := func(measure string, own spent) {
		share := float64(own.tokens.billed()) / float64(cheapest.tokens.billed())
		var g goal
		if most > 0 {
			g = atMost(share, most, "x")
		}
		r.row(measure, count(own.tokens.billed())+": "+times(share), g)
	}
	against("the built-in worker's, against the cheapest CLI's", all[0])
	t := r.newTrial(agenttest.API, investigator(rounds, true))
	defer t.close()
	against("the same, if its model marks the last write as `done`", measure(t))
	return all
}

func workerStarts(r *rig) {
	waits := eachWorker(r, 0, func(t *trial) []time.Duration {
		t.run("batch", r.listOf("", r.starts, r.onDisk), "--jobs", "1")
		return t.waitsForFirstRequest()
	})
	r.sideBySide("a launch's reservation to its first request, median",
		func(i int) string { return duration(percentile(waits[i], 50)) },
		within(percentile(waits[0], 50), 30*time.Millisecond))
	r.sideBySide("the slowest", func(i int) string { return duration(percentile(waits[i], 100)) }, goal{})
}

// waitsForFirstRequest takes the launches to have run one after another.
func (t *trial) waitsForFirstRequest() (waits []time.Duration) {
	requests := t.requests()
	for _, file := range must(filepath.Glob(t.state() + "/workspaces/*/runs/*/evidence/*/*/reservation.json")) {
		reservation, _, err := durable.ReadJSON[launch.Reservation](file)
		check(err)
		next := slices.IndexFunc(requests, func(request paidRequest) bool { return request.at.After(reservation.At) })
		if reservation.Harness != "" {
			waits = append(waits, requests[next].at.Sub(reservation.At))
		}
	}
	return waits
}

func workerMemory(r *rig) {
	type memory struct{ peak, own int64 }
	used := eachWorker(r, r.longRounds, func(t *trial) memory {
		t.pauseAt(len(looksAround(agenttest.API, r.longRounds)))
		controller := t.start("analyse", r.longSource())
		t.awaitPaused(controller, 1)
		var worker []int
		for _, keeper := range t.inRole(launch.KeeperRole) {
			worker = append(worker, descendants(keeper)...)
		}
		used := memory{memoryOf(worker, "status", "VmHWM:"), memoryOf(worker, "status", "RssAnon:")}
		t.resume()
		controller.wait(0)
		return used
	})
	r.sideBySide("a worker's peak resident memory, in a long investigation",
		func(i int) string { return megabytes(used[i].peak) }, atMost(float64(used[0].peak)/1e6, 30, " MB"))
	r.sideBySide("its own at the end, without the program's pages, which workers share",
		func(i int) string { return megabytes(used[i].own) }, goal{})

	t := r.newTrial(agenttest.API, investigator(1, false))
	defer t.close()
	t.pauseAt(1)
	controller := t.start("batch", r.listOf("", r.crowd, r.onDisk), "--jobs", strconv.Itoa(r.crowd))
	t.awaitPaused(controller, r.crowd)
	gathered := time.Since(controller.began)
	shared := memoryOf(append(descendants(controller.Process.Pid), controller.Process.Pid), "smaps_rollup", "\nPss:")
	t.resume()
	controller.wait(0)
	r.note(fmt.Sprintf("%d built-in workers: until all are at work at once", r.crowd), duration(gathered))
	r.note("the memory of all drover's processes then, shared pages counted once", megabytes(shared))
	r.note("until every result is committed", duration(controller.took))
}

func workerLosses(r *rig) {
	steps := len(looksAround(agenttest.API, r.longRounds))
	// Besides its looks, the investigator writes one file and says that it is done.
	needed := steps + 2
	repeated := eachWorker(r, r.longRounds, func(t *trial) int {
		t.pauseAt(steps / 2)
		controller := t.start("analyse", r.longSource())
		t.awaitPaused(controller, 1)
		controller.killAll()
		t.resume()
		t.start("resume").wait(3)
		t.run("acknowledge", "--all")
		t.run("resume")
		return len(t.requests()) - needed
	})
	r.sideBySide(fmt.Sprintf("requests paid again when every process is killed during request %d", steps/2+1),
		func(i int) string { return count(repeated[i]) }, atMost(float64(repeated[0]), 1, ""))

	// The cap lets each worker get about as far.
	late := eachWorker(r, r.longRounds, func(t *trial) int {
		t.run("analyse", r.longSource())
		whole := t.requests()
		limit := tokensOf(whole[:len(whole)/2])
		<-t.start("analyse", r.longSource(), "--force", "--max-tokens", strconv.Itoa(limit)).exited
		capped := t.requests()[len(whole):]
		if len(capped) == 0 {
			failf("nothing was sent under a cap of %d tokens", limit)
		}
		within := len(capped)
		for tokensOf(capped[:within]) > limit {
			within--
		}
		return len(capped) - within
	})
	r.sideBySide(fmt.Sprintf("requests that end beyond a cap which covers half of %d", needed),
		func(i int) string { return count(late[i]) }, atMost(float64(late[0]), 1, ""))
}

// tokensOf counts as a cap does.
func tokensOf(requests []paidRequest) (sum int) {
	for _, request := range requests {
		sum += request.tokens.plain + request.tokens.written + request.tokens.read + agenttest.OutputTokens
	}
	return sum
}
