package session

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/wakeup"
)

const (
	// maxRestarts bounds how often in a row a driver that dies young is started again.
	maxRestarts = 10
	young       = 2 * time.Second
)

// Reply is what has come of a prompt.
type Reply struct {
	Session string `json:"session"`
	State
	// Reply is the last one that the prompt led to. It is nil unless Status is Answered.
	Reply *string `json:"reply"`
	// CostUSD and Usage cover the whole session and its descendants.
	CostUSD *float64    `json:"cost_usd"`
	Usage   usage.Usage `json:"usage"`
}

// Await returns once the ticket's turn has ended and all that it delegated is
// delivered and answered, or the session has halted. It replaces a driver that
// is killed. If ctx ends first the work goes on, and the reply says how far it is.
func (r *Registry) Await(ctx context.Context, ticket Ticket) (Reply, error) {
	if err := r.open(ctx); err != nil {
		return Reply{}, err
	}
	err := r.await(ctx, ticket.Session, func() (bool, error) {
		_, done, err := r.lastTurn(ctx, ticket)
		if err != nil || !done {
			return false, err
		}
		// A driver with nothing else to do is about to leave, and is seen out.
		root, err := r.node(ctx, ticket.Session)
		return root.busy, err
	})
	if err != nil && ctx.Err() == nil {
		return Reply{}, err
	}
	return r.ReplyTo(ctx, ticket)
}

// ReplyTo says what has come of a ticket so far.
func (r *Registry) ReplyTo(ctx context.Context, ticket Ticket) (Reply, error) {
	root, err := r.Find(ctx, ticket.Session)
	if err != nil {
		return Reply{}, err
	}
	traces, err := r.traces(ctx, root.ID)
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{Session: root.ID, State: root.State, Usage: turn.Total(traces)}
	reply.CostUSD = reply.Usage.Cost()
	last, done, err := r.lastTurn(ctx, ticket)
	if err != nil || !done {
		return reply, err
	}
	if reply.State = last.standing(); last.status == TurnAnswered {
		_, text, err := r.texts(ctx, root.ID, last.number)
		reply.Reply = &text
		return reply, err
	}
	return reply, nil
}

// lastTurn follows a prompt through the turns that deliver what it delegated,
// and what those delegated. Other prompts of the session may lie in between.
func (r *Registry) lastTurn(ctx context.Context, ticket Ticket) (last turnRow, done bool, err error) {
	// Turns are read first: one that has ended has all its children on record.
	turns, err := r.turns(ctx, ticket.Session)
	if err != nil {
		return last, false, err
	}
	children, err := r.nodes(ctx, `s.parent = ? AND s.delegation <> '' AND s.parent_turn >= ?`, ticket.Session, ticket.Turn)
	if err != nil {
		return last, false, err
	}
	follows := map[int]bool{ticket.Turn: true}
	for _, child := range children {
		if follows[child.parentTurn] {
			follows[child.deliveredIn] = true
		}
	}
	for number := range follows {
		if number < 1 || number > len(turns) || turns[number-1].open() {
			return last, false, nil
		}
		if number > last.number {
			last = turns[number-1]
		}
	}
	return last, true, nil
}

// await returns once the tree's calls are served and its driver has left, or
// enough says so. It sleeps on the tree's lease and on a bell.
func (r *Registry) await(ctx context.Context, id string, enough func() (bool, error)) error {
	t, err := r.tree(ctx, id)
	if err != nil {
		return err
	}
	settled, err := wakeup.Listen(filepath.Join(t.waiters(), newID()))
	if errors.Is(err, fs.ErrNotExist) {
		if t.calls == t.served { // it finished, and has been cleaned
			return nil
		}
		return r.leave(ctx, id, -1, model.Haltf(model.GuardRefused, "the session's folder %s is gone", t.scope))
	} else if err != nil {
		return err
	}
	defer settled.Close()
	for deaths := 0; ; {
		began, served := time.Now(), t.served
		if left, err := awaitDriver(ctx, t, settled, enough); err != nil || !left {
			return err
		}
		if t, err = r.tree(ctx, id); err != nil || t.served == t.calls {
			return err
		}
		if deaths++; t.served > served || time.Since(began) > young {
			deaths = 0
		}
		if deaths > maxRestarts {
			return r.leave(ctx, id, -1, model.Haltf(model.Crashed,
				"the session's driver died %d times in a row; its last words are in %s", maxRestarts, t.scope.LogPath()))
		}
		if err := r.summon(ctx, t); err != nil {
			return err
		}
	}
}

func awaitDriver(ctx context.Context, t tree, settled *wakeup.Listener, enough func() (bool, error)) (left bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	free := make(chan error, 1)
	go func() {
		// A shared hold never passes for a driver.
		shared, err := lease.Share(ctx, leasePath(t.scope))
		if err == nil {
			shared.Release()
		}
		free <- err
	}()
	for {
		if done, err := enough(); done || err != nil {
			return false, err
		}
		select {
		case err := <-free:
			return true, err
		case <-settled.Signals:
		}
	}
}

func never() (bool, error) { return false, nil }
