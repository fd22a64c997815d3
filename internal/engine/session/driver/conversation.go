package driver

import (
	"context"
	"errors"
	"slices"

	"github.com/drover-cli/drover/internal/engine/session/store"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// conversation is one session while it is being driven.
type conversation struct {
	*driver
	self    store.Session
	profile model.Profile
	// task is Root.Task, and zero for a child.
	task turn.Turn
	// cancelMarkers are the session's own and its ancestors'.
	cancelMarkers []string
	children      *childGroup
}

func (c *conversation) cancelled() bool { return slices.ContainsFunc(c.cancelMarkers, durable.Exists) }

// drive is Drive for any session of the tree. It completes the session's delegation, if it has one.
func (c *conversation) drive(ctx context.Context, id string) (turn.Outcome, error) {
	self, err := c.Store.Session(ctx, id)
	if err != nil {
		return turn.Outcome{}, err
	}
	c.self = self
	c.cancelMarkers = append(slices.Clip(c.cancelMarkers), self.CancelMarker())
	c.children = newChildGroup(c.Method.Agents[self.Agent].MaxChildren)
	ctx, release := c.untilCancelled(ctx, self.CancelMarker())
	defer release()

	if err := c.recordHalt(ctx, nil); err != nil {
		return turn.Outcome{}, err
	}
	if err := c.adoptChildren(ctx); err != nil {
		return turn.Outcome{}, err
	}
	if halt := c.loop(ctx); halt != nil {
		recordErr := c.recordHalt(ctx, halt)
		return turn.Outcome{}, errors.Join(halt, recordErr)
	}
	last, err := c.lastOutcome(ctx)
	if err != nil || self.Delegation == "" {
		return last, err
	}
	return last, c.Store.CompleteDelegation(ctx, self.Delegation, last)
}

// loop alternates between taking the session's turns and waiting for its children.
func (c *conversation) loop(ctx context.Context) error {
	var halt error
	var retry <-chan struct{}
	for {
		// Ask before the step: it may miss the result of a child that ends during it.
		wasIdle := c.children.idle()
		// A halted session takes no step before a retry, while its children go on.
		halted := halt != nil
		if !halted {
			retry = c.nextRetry()
			more, err := c.step(ctx)
			if more && err == nil {
				continue
			}
			recordErr := c.recordHalt(ctx, err)
			halt = errors.Join(err, recordErr)
		}
		if wasIdle {
			closed, childHalts := c.children.closeIfIdle()
			if closed {
				return errors.Join(halt, childHalts)
			}
		}
		select {
		case <-c.children.changed:
		case <-retry:
			halt = c.recordHalt(ctx, nil)
		}
	}
}

// step takes the session's next turn, or queues one for the results that wait.
func (c *conversation) step(ctx context.Context) (more bool, err error) {
	turns, err := c.Store.Turns(ctx, c.self.ID)
	if err != nil {
		return false, err
	}
	if next := slices.IndexFunc(turns, store.Turn.Open); next >= 0 {
		return true, c.take(ctx, turns[:next], turns[next])
	}
	hasResults := c.children.takeResultFlag()
	// A cancelled session's results stay unclaimed, for whoever resumes it.
	if !hasResults || c.cancelled() {
		return false, nil
	}
	idle, err := c.Store.QueueDelivery(ctx, c.self.ID)
	if err != nil || !idle {
		c.children.flagResult()
	}
	return true, err
}

// lastOutcome is what a quiet session has to say to its parent or its caller.
func (c *conversation) lastOutcome(ctx context.Context) (turn.Outcome, error) {
	now, err := c.Store.Session(ctx, c.self.ID)
	if err != nil {
		return turn.Outcome{}, err
	}
	if now.Busy && c.cancelled() {
		return turn.Outcome{Failure: model.ErrCancelled.Reason}, c.recordHalt(ctx, model.ErrCancelled)
	}
	turns, err := c.Store.Turns(ctx, c.self.ID)
	if err != nil {
		return turn.Outcome{}, err
	}
	// A prompt that was queued a moment ago is for the next Drive.
	if next := slices.IndexFunc(turns, store.Turn.Open); next > 0 {
		turns = turns[:next]
	}
	return c.Store.Outcome(ctx, c.self.ID, turns[len(turns)-1])
}

// recordHalt keeps the session's recorded halt up to date. nil clears it.
func (c *conversation) recordHalt(ctx context.Context, cause error) error {
	halt := HaltOf(cause)
	if halt == c.self.Halt || errors.Is(context.Cause(ctx), errReplayOnly) {
		return nil
	}
	c.self.Halt = halt
	return c.Store.SetHalt(ctx, c.self.ID, halt)
}
