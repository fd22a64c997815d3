package session

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// conversation is one session while it is being driven.
type conversation struct {
	*driver
	self    node
	profile model.Profile
	// task has what a workflow's ask adds to each turn: Role, Inputs, Outputs, Schemas and Background.
	task turn.Turn
	// markers cancel the session: its own and its ancestors'.
	markers  []string
	children *brood
}

func (c *conversation) cancelled() bool { return slices.ContainsFunc(c.markers, durable.Exists) }

// drive takes the session's turns until it is quiet, and returns its last word.
// An error is a halt, its own or a descendant's, after which a later drive goes
// on. Either way no worker of the session or its descendants is left.
func (c *conversation) drive(ctx context.Context) (last turn.Outcome, err error) {
	if c.self, err = c.node(ctx, c.self.id); err != nil {
		return last, err
	}
	c.markers = append(slices.Clip(c.markers), c.self.cancelMarker())
	ctx, release := c.untilCancelled(ctx, c.self.cancelMarker())
	defer release()
	c.children = newBrood(c.method.Agents[c.self.agent].MaxChildren)
	if err := c.note(ctx, nil); err != nil {
		return last, err
	}
	if err := c.adoptChildren(ctx); err != nil {
		return last, err
	}
	if err = c.converse(ctx); err == nil {
		return c.lastWord(ctx)
	}
	return last, errors.Join(err, c.note(ctx, err))
}

// converse alternates between the session's turns and waiting for its children.
func (c *conversation) converse(ctx context.Context) error {
	var halt error
	var retry <-chan struct{}
	for {
		// Asked before the step: a child that ends during it has a result that the step may have missed.
		alone := c.children.idle()
		if halt == nil {
			var more bool
			retry = c.nextRetry()
			if more, halt = c.step(ctx); more && halt == nil {
				continue
			}
			halt = errors.Join(halt, c.note(ctx, halt))
		}
		if alone {
			if closed, halts := c.children.closeIfIdle(); closed {
				return errors.Join(halt, halts)
			}
		}
		select {
		case <-c.children.changed:
		case <-retry:
			halt = c.note(ctx, nil)
		}
	}
}

// step takes the session's next turn, or makes one of the results that wait.
func (c *conversation) step(ctx context.Context) (more bool, err error) {
	turns, err := c.turns(ctx, c.self.id)
	if err != nil {
		return false, err
	}
	if next := slices.IndexFunc(turns, turnRow.open); next >= 0 {
		return true, c.take(ctx, turns[:next], turns[next])
	}
	// A cancelled session's results stay unclaimed, for whoever takes it up again.
	if !c.children.takeNews() || c.cancelled() {
		return false, nil
	}
	var idle bool
	err = c.write(ctx, "claim delivery", func(ctx context.Context, tx *sql.Tx) (err error) {
		idle, err = c.claim(ctx, tx, c.self.id)
		return err
	})
	if err != nil || !idle {
		c.children.announce()
	}
	return true, err
}

func (c *conversation) lastWord(ctx context.Context) (turn.Outcome, error) {
	now, err := c.node(ctx, c.self.id)
	if err != nil {
		return turn.Outcome{}, err
	}
	if now.busy && c.cancelled() {
		return turn.Outcome{Failure: model.ErrCancelled.Reason}, c.note(ctx, model.ErrCancelled)
	}
	turns, err := c.turns(ctx, c.self.id)
	if err != nil {
		return turn.Outcome{}, err
	}
	// A prompt that was queued a moment ago is for the driver's next round.
	if next := slices.IndexFunc(turns, turnRow.open); next > 0 {
		turns = turns[:next]
	}
	return c.outcomeOf(ctx, c.self.id, turns[len(turns)-1])
}

// note keeps the session's recorded halt up to date.
func (c *conversation) note(ctx context.Context, err error) error {
	halt := haltOf(err)
	if halt == c.self.halt || errors.Is(context.Cause(ctx), errReplayOnly) {
		return nil
	}
	c.self.halt = halt
	return c.noteHalt(ctx, c.self.id, halt)
}

// named makes a child's halt say whose it is, since it travels up the tree.
func (n node) named(halt *model.Halt) *model.Halt {
	if n.parent == "" {
		return halt
	}
	return model.Haltf(halt.Code, "%s (session %s): %s", n.agent, n.id, halt.Reason)
}
