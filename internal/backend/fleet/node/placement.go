package node

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/sys/state"
)

// lowDiskRest is how long a host with a full disk leaves the work to the others before it looks again.
const lowDiskRest = 30 * time.Second

// takeOffers binds new targets to this host, one for each free slot.
func (n *node) takeOffers(ctx context.Context) {
	for n.awaitRoom(ctx, false) {
		if err := cmp.Or(state.CheckRoom(string(n.State)), state.CheckRoom(n.Origin.Root)); err != nil {
			n.note("taking no new runs: %v", err)
			sleep(ctx, lowDiskRest)
			continue
		}
		if err := n.takeOffer(ctx); err != nil && ctx.Err() == nil {
			n.fail(err)
		}
	}
}

func (n *node) awaitRoom(ctx context.Context, begun bool) bool {
	return n.slots.await(ctx, func() bool { return n.slots.room(begun) && n.peer.last().Admits(time.Now(), begun) })
}

// takeOffer leaves an answer that is lost to Temporal, which makes the offer again.
func (n *node) takeOffer(ctx context.Context) error {
	offer, found, err := n.Cluster.NextOffer(ctx, n.name)
	if !found {
		return err
	}
	placement, answered, err := n.consider(n.life, offer.Claim, false)
	if !answered {
		_ = n.Cluster.Decline(n.life, offer)
		return err
	}
	slog.Debug("answer an offer", "run", offer.Run, "taken", placement.Host != "")
	if lost := n.Cluster.Answer(n.life, offer, placement); lost != nil {
		n.slots.unreserve(offer.Run)
	}
	return err
}

// consider reserves a slot if the host has one and the fleet, as it stands now, allows another run.
func (n *node) consider(
	ctx context.Context, c workflows.Claim, begun bool,
) (_ workflows.Placement, answered bool, err error) {
	if placement, held, err := n.putOff(ctx, c); held || err != nil {
		return placement, held, err
	}
	control, granted, err := n.peer.admit(ctx, c, begun)
	if !granted {
		return workflows.Placement{Floor: control.Floor}, err == nil && c.Invocation < control.Floor, err
	}
	return workflows.Placement{Host: n.name, State: n.State}, true, nil
}

// place finds room for a run that began here, and so can go on nowhere else.
func (n *node) place(ctx context.Context, c workflows.Claim) (workflows.Placement, error) {
	defer heartbeat(ctx)()
	leave := n.slots.queue()
	defer leave()
	for n.awaitRoom(ctx, true) {
		if placement, answered, err := n.consider(ctx, c, true); answered || err != nil {
			return placement, err
		}
	}
	return workflows.Placement{}, ctx.Err()
}
