package run

import (
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// reportAfter gathers changes into one report, and spares quick runs any.
const reportAfter = 250 * time.Millisecond

// reporter keeps the run's job.Progress up to date.
type reporter struct {
	records records
	dirty   chan struct{}
	stopped chan struct{}
	work    sync.WaitGroup
}

func newReporter(records records) *reporter {
	return &reporter{records: records, dirty: make(chan struct{}, 1), stopped: make(chan struct{})}
}

func (p *reporter) changed() {
	select {
	case p.dirty <- struct{}{}:
	default:
	}
}

func (p *reporter) start(workers *turn.Workers) {
	p.changed()
	p.work.Go(func() {
		for p.await(p.dirty) {
			pause := make(chan struct{})
			time.AfterFunc(reportAfter, func() { close(pause) })
			if !p.await(pause) {
				return
			}
			// Progress is only ever shown, so a failure to write it is no failure of the run.
			traces, _ := turn.Traces(p.records.steps())
			progress := job.Progress{Roles: workers.Roles(), Usage: turn.Total(traces)}
			_ = durable.CacheJSON(p.records.ProgressPath(), progress)
		}
	})
}

func (p *reporter) await(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	case <-p.stopped:
		return false
	}
}

func (p *reporter) stop() {
	close(p.stopped)
	p.work.Wait()
}
