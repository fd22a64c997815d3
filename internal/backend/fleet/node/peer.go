package node

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover-cli/drover/internal/app/githosts"
	"github.com/drover-cli/drover/internal/backend/fleet/cluster"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/engine/holds"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/engine/run"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/state"
)

// syncEvery is how late a host may learn of a hold, or of what other hosts have spent.
const syncEvery = 500 * time.Millisecond

// peer keeps the host's ledger, which every launch checks, in step with the
// fleet's control. It writes to the control only when it has news.
type peer struct {
	name     string
	cluster  *cluster.Client
	ledger   *ledger.Ledger
	holds    holds.Store
	gitHosts *githosts.Holds
	slots    *slots
	dir      state.Dir
	doubts   run.Doubts
	seen     atomic.Pointer[workflows.Control]

	// mu makes each exchange whole, so that no run is admitted between an ending and its pause.
	mu     sync.Mutex
	shared *share
	// mirrored are the fleet's holds as they were last written here, by ID.
	mirrored map[string]holds.Hold
	// bars keep launches here from probing a hold, unless this host is its prober.
	bars map[string]*lease.Lease
}

// share is what the ledger's account was last given.
type share struct {
	terms  model.Terms
	offset ledger.Spending
}

func newPeer(name string, client *cluster.Client, dir state.Dir, s *slots) *peer {
	p := &peer{
		name: name, cluster: client, dir: dir, ledger: ledger.In(string(dir)), slots: s,
		mirrored: map[string]holds.Hold{}, bars: map[string]*lease.Lease{},
	}
	p.holds = holds.In(dir, p.ledger)
	p.gitHosts = githosts.Open(dir)
	p.seen.Store(&workflows.Control{})
	return p
}

func (p *peer) close() {
	p.gitHosts.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	for id := range p.bars {
		p.unbar(id)
	}
	_ = p.ledger.Close()
}

// last is the control as of the last exchange.
func (p *peer) last() *workflows.Control { return p.seen.Load() }

// keepUp is the periodic exchange. A host that only waits for an offer needs none.
func (p *peer) keepUp(ctx context.Context) error {
	if !p.mu.TryLock() {
		return nil
	}
	defer p.mu.Unlock()
	control := p.last()
	if p.slots.taken() == 0 && control.Hosts[p.name].AtWork == 0 && control.Admits(time.Now(), false) {
		return nil
	}
	_, err := p.exchange(ctx, nil)
	return err
}

// sync returns the control as it is now, with the ledger in step.
func (p *peer) sync(ctx context.Context) (workflows.Control, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.exchange(ctx, nil)
}

// admit reserves a slot for a claim, if the fleet allows it.
func (p *peer) admit(
	ctx context.Context, c workflows.Claim, begun bool,
) (control workflows.Control, granted bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	control, err = p.exchange(ctx, nil)
	if err != nil || c.Invocation < control.Floor || !control.Admits(time.Now(), begun) {
		return control, false, err
	}
	reserved := p.slots.reserve(c.Run, begun)
	if !reserved {
		return control, false, nil
	}
	if !control.Counting() {
		return control, true, nil
	}
	// Hosts that ask at once are told apart by the control workflow.
	var others int
	control, err = p.exchange(ctx, func(_ workflows.Control, r *workflows.Report) {
		others = max(r.Host.AtWork-1, 0)
		r.Host.AtWork = others
		r.Asks = true
		r.Begun = begun
	})
	granted = err == nil && control.Hosts[p.name].AtWork > others
	if !granted {
		p.slots.unreserve(c.Run)
	}
	return control, granted, err
}

// end frees a claim's slot, and has the fleet take in how it ended.
func (p *peer) end(ctx context.Context, end workflows.End) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.slots.release(end.Claim.Run)
	_, err := p.exchange(ctx, func(control workflows.Control, r *workflows.Report) {
		if control.Matters(end.Ending) {
			r.Ended = &end
		}
	})
	return err
}

func (p *peer) exchange(
	ctx context.Context, add func(workflows.Control, *workflows.Report),
) (workflows.Control, error) {
	control, err := p.cluster.Control(ctx)
	if err != nil {
		return control, err
	}
	report := workflows.Report{Name: p.name, Doubts: p.findDoubts(ctx), GitHolds: p.gitHoldNews(control)}
	if control.Counting() {
		report.Host.AtWork = p.slots.taken()
	}
	report.Host.Charged, err = p.ledger.Charged(ctx)
	if err != nil {
		return control, err
	}
	local, err := p.holdNews(ctx, control, &report)
	if err != nil {
		return control, err
	}
	if add != nil {
		add(control, &report)
	}
	known, registered := control.Hosts[p.name]
	changed := !registered || known != report.Host || !maps.Equal(control.DoubtsOf(p.name), report.Doubts) ||
		!slices.EqualFunc(control.GitHolds[p.name], report.GitHolds, holds.Hold.Same)
	if changed || report.Asks || report.Ended != nil || len(report.Held)+len(report.Lifted)+len(report.Probes) > 0 {
		control, err = p.cluster.Tell(ctx, workflows.News{Report: &report})
		if err != nil {
			return control, err
		}
	}
	if err := p.shareAccount(ctx, control); err != nil {
		return control, err
	}
	p.slots.change(func() { p.seen.Store(&control) })
	return control, p.mirrorHolds(ctx, control, local)
}

// findDoubts looks at the runs that hold a slot. One leaves its slot in the
// exchange that reports its attention, so the pause has no gap.
func (p *peer) findDoubts(ctx context.Context) map[string]workflows.Doubt {
	doubts := map[string]workflows.Doubt{}
	for _, id := range p.slots.runs() {
		if halt := p.doubts.Of(ctx, job.At(p.dir, id)); halt != nil {
			clipped := model.Halt{Code: halt.Code, Reason: workflows.Clip(halt.Reason)}
			doubts[id] = workflows.Doubt{Host: p.name, Halt: clipped}
		}
	}
	return doubts
}

// shareAccount makes the ledger's spending the fleet's, plus what this host has not reported yet.
func (p *peer) shareAccount(ctx context.Context, control workflows.Control) error {
	next := share{terms: control.Settings.Terms, offset: control.Spent.Minus(control.Hosts[p.name].Charged)}
	next.terms.WaitUntil = next.terms.WaitUntil.UTC()
	if p.shared != nil && *p.shared == next {
		return nil
	}
	p.shared = &next
	return p.ledger.Share(ctx, ledger.QueueAccount, next.terms, next.offset)
}
