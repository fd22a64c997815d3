package node

import (
	"context"
	"maps"
	"time"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/engine/holds"
)

// holdNews adds what launches here have done to the holds since they were
// mirrored, and returns this host's holds.
func (p *peer) holdNews(
	ctx context.Context, control workflows.Control, report *workflows.Report,
) (map[string]holds.Hold, error) {
	inForce, err := p.holds.List(ctx)
	if err != nil {
		return nil, err
	}
	local := map[string]holds.Hold{}
	for _, hold := range inForce {
		local[hold.ID()] = hold
		if !hold.Same(p.mirrored[hold.ID()]) {
			report.Held = append(report.Held, hold)
		}
	}
	for id, was := range p.mirrored {
		if _, held := local[id]; !held {
			report.Lifted = append(report.Lifted, was)
		}
	}
	for id, held := range control.Holds {
		age := time.Since(held.Granted)
		open := age > workflows.ProbeLease || held.Prober == p.name && age > workflows.ProbeLease/3
		wanted := p.holds.Waiting(id) || p.bars[id] == nil && p.holds.Probing(id)
		if open && wanted && held.Hold.Due(time.Now().Add(syncEvery)) {
			report.Probes = append(report.Probes, id)
		}
	}
	return local, nil
}

func (p *peer) mirrorHolds(ctx context.Context, control workflows.Control, local map[string]holds.Hold) error {
	all := maps.Clone(local)
	maps.Copy(all, p.mirrored)
	for id, held := range control.Holds {
		all[id] = held.Hold
	}
	for id := range all {
		wanted, held := control.Holds[id]
		barred := held && wanted.Prober != p.name
		if barred && p.bars[id] == nil {
			// If a probe is under way here, the next exchange tries again.
			if bar, err := p.holds.BarProbes(id); err == nil {
				p.bars[id] = bar
			}
		}
		same := local[id].Same(wanted.Hold) && (local[id].ProbeNow || !wanted.Hold.ProbeNow)
		if !same {
			var err error
			same, err = p.holds.Swap(ctx, local[id], wanted.Hold)
			if err != nil {
				return err
			}
		}
		if !same {
			continue // a launch has changed it meanwhile, which is news for the next exchange
		}
		p.mirrored[id] = wanted.Hold
		if !held {
			delete(p.mirrored, id)
		}
		if !barred {
			p.unbar(id)
		}
	}
	return nil
}

func (p *peer) unbar(id string) {
	if bar := p.bars[id]; bar != nil {
		bar.Release()
		delete(p.bars, id)
	}
}
