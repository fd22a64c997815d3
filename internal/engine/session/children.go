package session

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/delegation"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
)

// MaxDepth is how far a chain of delegations may lead from its root, which is at 0.
const MaxDepth = 5

// errReplayOnly is the cause of a context under which turns are replayed, and none is launched.
var errReplayOnly = errors.New("not now")

// delegate answers a call that the worker made during turn number.
func (c *conversation) delegate(ctx context.Context, number int, call mailbox.Call) (mailbox.Reply, error) {
	if refusal := c.refuse(call); refusal != "" {
		return mailbox.Reply{Error: refusal}, nil
	}
	// A relaunched turn repeats a call under the same key, and so finds the same child.
	digest := sha256.Sum256([]byte(taskID(c.self.id, number) + " " + call.Key))
	child := node{
		id: fmt.Sprintf("%x", digest[:8]), tree: c.self.tree, parent: c.self.id, parentTurn: number,
		agent: call.Agent, profile: c.profileOf(call.Agent).Name, depth: c.self.depth + 1,
	}
	child.folder = turn.Folder(filepath.Join(c.folders, "session."+child.id))
	if !call.Wait {
		child.delegation = fmt.Sprintf("d%x", digest[8:16])
	}
	err := c.write(ctx, "dispatch", func(ctx context.Context, tx *sql.Tx) error { return c.insert(ctx, tx, child, c.self.agent, call.Task) })
	if err != nil {
		return mailbox.Reply{}, err
	}
	if !call.Wait {
		c.startChild(ctx, child)
		return mailbox.Reply{ID: child.delegation}, nil
	}
	last, err := c.driveChild(ctx, child)
	switch {
	case err != nil:
		return mailbox.Reply{}, err
	case c.cancelled():
		return mailbox.Reply{}, model.ErrCancelled
	case last.Failure != "":
		return mailbox.Reply{Error: child.agent + " failed: " + last.Failure}, nil
	}
	result, err := c.fitToolResult(child, last.Reply)
	return mailbox.Reply{Result: result}, err
}

// refuse goes by the driver's own records, since the worker can write to its desk.
func (c *conversation) refuse(call mailbox.Call) string {
	allowed := c.method.Agents[c.self.agent].Delegates
	switch {
	case !slices.Contains(allowed, call.Agent):
		return fmt.Sprintf("%s may not delegate to %.100q; its delegates are %s", c.self.agent, call.Agent, strings.Join(allowed, ", "))
	case c.self.depth >= MaxDepth:
		return fmt.Sprintf("delegation stops at depth %d, where this session is; do the task here", MaxDepth)
	case strings.TrimSpace(call.Task) == "":
		return "the task is empty; say what " + call.Agent + " is to do"
	}
	return ""
}

func (c *conversation) profileOf(child string) model.Profile {
	if own := c.method.Agents[child].Profile; own != nil {
		return *own
	}
	inherited := c.profile
	inherited.Settings = inherited.Settings.WithoutGrants()
	return inherited
}

// driveChild brings a child to its end and completes its delegation, if it has one.
func (c *conversation) driveChild(ctx context.Context, child node) (turn.Outcome, error) {
	// A child that is cancelled while it waits for a seat must not wait on.
	waiting, release := c.untilCancelled(ctx, node{id: child.id, scope: c.self.scope}.cancelMarker())
	leave := c.children.sit(waiting, child.id)
	release()
	defer leave()
	talk := &conversation{driver: c.driver, self: child, profile: c.profileOf(child.agent), markers: c.markers}
	last, err := talk.drive(ctx)
	if err == nil && child.delegation != "" {
		err = c.complete(ctx, child, last)
	}
	return last, err
}

func (c *conversation) startChild(ctx context.Context, child node) {
	c.children.start(child.id, c.nextRetry, func() error {
		_, err := c.driveChild(ctx, child)
		return err
	})
}

// adoptChildren takes up what an earlier driver left. Children that finished
// meanwhile are captured before anything is claimed, so that their results
// share a turn. A synchronous child goes on when its parent's call is replayed.
func (c *conversation) adoptChildren(ctx context.Context) error {
	children, err := c.nodes(ctx, `s.parent = ?1 AND s.delivered_in = 0 AND (s.delegation <> ''
		OR s.parent_turn IN (SELECT number FROM turns WHERE session = ?1 AND `+isOpen+`))`, c.self.id)
	if err != nil {
		return err
	}
	replay, stop := context.WithCancelCause(ctx)
	stop(errReplayOnly)
	var unfinished []node
	for _, child := range children {
		if completed, err := c.completed(ctx, child); err != nil {
			return err
		} else if completed {
			c.children.announce()
			continue
		}
		traces, err := c.traces(ctx, child.id)
		if err != nil {
			return err
		}
		alive := slices.ContainsFunc(traces, func(t turn.Trace) bool { return t.State == launch.Alive })
		if alive {
			c.children.reseat(child.id)
		}
		if child.delegation == "" {
			continue
		}
		if !alive && len(traces) > 0 {
			// Whatever keeps it from ending now is met again when it is started.
			if _, err := c.driveChild(replay, child); err == nil {
				c.children.announce()
				continue
			}
		}
		unfinished = append(unfinished, child)
	}
	for _, child := range unfinished {
		c.startChild(ctx, child)
	}
	return nil
}

func (r *Registry) completed(ctx context.Context, child node) (bool, error) {
	if child.delegation == "" {
		return false, nil
	}
	record, err := r.delegations.Find(context.WithoutCancel(ctx), child.delegation)
	return record.Status != delegation.Dispatched, err
}

// traces lists the launches of a session and its descendants, oldest first.
func (r *Registry) traces(ctx context.Context, session string) ([]turn.Trace, error) {
	family, err := r.nodes(ctx, inFamily, session)
	if err != nil {
		return nil, err
	}
	var all []turn.Trace
	for _, member := range family {
		traces, err := member.folder.Traces()
		if err != nil {
			return nil, err
		}
		all = append(all, traces...)
	}
	slices.SortStableFunc(all, func(a, b turn.Trace) int { return a.Reservation.At.Compare(b.Reservation.At) })
	return all, nil
}
