package node

import (
	"context"
	"errors"
	"time"

	"github.com/drover-cli/drover/internal/app/githosts"
	"github.com/drover-cli/drover/internal/backend/fleet/cluster"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/engine/holds"
	"github.com/drover-cli/drover/internal/model/target"
)

// leastDelay keeps a held target from being offered again and again while a probe is under way.
const leastDelay = time.Second

// putOff answers the offer of a target whose Git host is on hold here. It reports false for any other.
func (n *node) putOff(ctx context.Context, c workflows.Claim) (_ workflows.Placement, held bool, _ error) {
	if !n.peer.gitHosts.Held(c.GitHost) {
		return workflows.Placement{}, false, nil
	}
	control, err := n.peer.sync(ctx)
	if err != nil || c.Invocation < control.Floor {
		return workflows.Placement{}, false, err
	}
	record, err := n.Cluster.Record(ctx, c.Key)
	if errors.Is(err, cluster.ErrUnknown) {
		return workflows.Placement{}, false, nil
	}
	if err != nil {
		return workflows.Placement{}, false, err
	}
	verdict, until := n.peer.gitHosts.Admit(n.life, n.withLogin(record), control.Settings.Terms.WaitUntil)
	switch verdict {
	case githosts.Proceed:
		return workflows.Placement{}, false, nil
	case githosts.Leave:
		// For this target, the invocation is over.
		return workflows.Placement{Floor: c.Invocation + 1}, true, nil
	default:
		return workflows.Placement{Delay: max(time.Until(until), leastDelay)}, true, nil
	}
}

func (n *node) withLogin(record workflows.Record) target.Target {
	t := record.Target
	t.CredentialRepo = n.Origin.GitDir
	return t
}

// gitHoldNews returns this host's holds on Git hosts. Each new working command allows them a probe.
func (p *peer) gitHoldNews(control workflows.Control) []holds.Hold {
	if control.Invocation != p.last().Invocation {
		p.gitHosts.AllowProbes()
	}
	inForce := p.gitHosts.InForce()
	for i := range inForce {
		inForce[i].Message = workflows.Clip(inForce[i].Message)
	}
	return inForce
}
