package driver

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/delegation"
	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/engine/session/store"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
)

// MaxDepth is how far a chain of delegations may lead from its root, which is at 0.
const MaxDepth = 5

// errReplayOnly is the cause of a context under which turns are replayed, and none is launched.
var errReplayOnly = errors.New("only replaying")

// ReplayOnly returns a context under which a driver records the turns that have ended, launches
// nothing, and leaves the sessions' halts as they are.
func ReplayOnly(ctx context.Context) context.Context {
	replay, cancel := context.WithCancelCause(ctx)
	cancel(errReplayOnly)
	return replay
}

// delegate answers a call that the worker made during turn number.
func (c *conversation) delegate(ctx context.Context, number int, call mailbox.Call) (mailbox.Reply, error) {
	if why := refusal(c.self, c.Method.Agents[c.self.Agent].Delegates, call); why != "" {
		return mailbox.Reply{Error: why}, nil
	}
	child := c.newChild(number, call)
	if err := c.Store.CreateChild(ctx, child, c.self.Agent, call.Task); err != nil {
		return mailbox.Reply{}, err
	}
	slog.Debug("delegated", "parent", c.self.ID, "child", child.ID, "agent", child.Agent, "wait", call.Wait)
	if !call.Wait {
		c.startChild(ctx, child)
		return mailbox.Reply{ID: child.Delegation}, nil
	}
	last, err := c.driveChild(ctx, child)
	switch {
	case err != nil:
		return mailbox.Reply{}, err
	case c.cancelled():
		return mailbox.Reply{}, model.ErrCancelled
	case last.Failure != "":
		return mailbox.Reply{Error: child.Agent + " failed: " + last.Failure}, nil
	}
	text, err := c.toolResult(child, last.Reply)
	return mailbox.Reply{Result: text}, err
}

// refusal says why a call is not allowed, or returns "". The mailbox has a list of
// delegates too, but the worker can write there.
func refusal(caller store.Session, allowed []string, call mailbox.Call) string {
	switch {
	case !slices.Contains(allowed, call.Agent):
		return fmt.Sprintf("%s may not delegate to %.100q; its delegates are %s",
			caller.Agent, call.Agent, strings.Join(allowed, ", "))
	case caller.Depth >= MaxDepth:
		return fmt.Sprintf("delegation stops at depth %d, where this session is; do the task here", MaxDepth)
	case strings.TrimSpace(call.Task) == "":
		return "the task is empty; say what " + call.Agent + " is to do"
	}
	return ""
}

// newChild derives a child's IDs from the call. A relaunched turn repeats a call
// under the same key, and so finds the same child.
func (c *conversation) newChild(number int, call mailbox.Call) store.Session {
	digest := sha256.Sum256([]byte(store.TurnID(c.self.ID, number) + " " + call.Key))
	id := fmt.Sprintf("%x", digest[:8])
	child := store.Session{
		ID: id, Tree: c.self.Tree, Scope: c.self.Scope, Parent: c.self.ID, ParentTurn: number,
		Agent: call.Agent, Profile: c.profileOf(call.Agent).Name, Depth: c.self.Depth + 1,
		Folder: turn.Folder(filepath.Join(c.Folders, "session."+id)),
	}
	if !call.Wait {
		child.Delegation = fmt.Sprintf("d%x", digest[8:16])
	}
	return child
}

func (c *conversation) profileOf(agent string) model.Profile {
	if own := c.Method.Agents[agent].Profile; own != nil {
		return *own
	}
	inherited := c.profile
	inherited.Settings = inherited.Settings.WithoutGrants()
	return inherited
}

// driveChild waits for a slot and brings a child to its end.
func (c *conversation) driveChild(ctx context.Context, child store.Session) (turn.Outcome, error) {
	// A child that is cancelled while it waits for a slot must stop waiting.
	waiting, stopWaiting := c.untilCancelled(ctx, child.CancelMarker())
	release := c.children.acquireSlot(waiting, child.ID)
	stopWaiting()
	defer release()
	next := &conversation{driver: c.driver, profile: c.profileOf(child.Agent), cancelMarkers: c.cancelMarkers}
	return next.drive(ctx, child.ID)
}

func (c *conversation) startChild(ctx context.Context, child store.Session) {
	c.children.start(child.ID, c.nextRetry, func() error {
		_, err := c.driveChild(ctx, child)
		return err
	})
}

// adoptChildren takes over the children that an earlier driver left. Those that
// finished meanwhile are completed before any result is claimed, so that their
// results share a turn.
func (c *conversation) adoptChildren(ctx context.Context) error {
	children, err := c.Store.AwaitedChildren(ctx, c.self.ID)
	if err != nil {
		return err
	}
	var unfinished []store.Session
	for _, child := range children {
		needsStart, err := c.adopt(ctx, child)
		if err != nil {
			return err
		}
		if needsStart {
			unfinished = append(unfinished, child)
		}
	}
	for _, child := range unfinished {
		c.startChild(ctx, child)
	}
	return nil
}

func (c *conversation) adopt(ctx context.Context, child store.Session) (needsStart bool, err error) {
	if child.Delegation != "" {
		record, err := c.Store.Delegation(ctx, child.Delegation)
		if err != nil {
			return false, err
		}
		if record.Status != delegation.Dispatched {
			c.children.flagResult()
			return false, nil
		}
	}
	traces, err := c.Store.Traces(ctx, child.ID)
	if err != nil {
		return false, err
	}
	alive := slices.ContainsFunc(traces, turn.Trace.Alive)
	if alive {
		c.children.reserveSlot(child.ID)
	}
	if child.Delegation == "" {
		// A synchronous child goes on when its parent's call is replayed.
		return false, nil
	}
	if alive || len(traces) == 0 {
		return true, nil
	}
	if _, err := c.driveChild(ReplayOnly(ctx), child); err != nil {
		// Whatever keeps it from ending now is met again when it is started.
		return true, nil
	}
	c.children.flagResult()
	return false, nil
}
