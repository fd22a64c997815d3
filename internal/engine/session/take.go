package session

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/method"
)

// take brings an open turn to its end and records that, or returns a halt.
func (c *conversation) take(ctx context.Context, earlier []turnRow, row turnRow) error {
	if row.status == TurnAttention {
		return c.self.named(deliveryFailed(row.number, row.Failure))
	}
	runner, err := c.runner()
	if err != nil {
		return err
	}
	t, err := c.compose(ctx, runner.Places.Worktree, earlier, row)
	if err != nil {
		return err
	}
	taken := turn.Outcome{Failure: "the session's folder " + string(t.Folder) + " is gone"}
	// A parent that someone deleted is not quietly started afresh.
	if row.kind == Prompt || durable.Exists(string(t.Folder)) {
		taken, err = runner.Take(ctx, t)
	}
	status := TurnAnswered
	switch halt := haltOf(err); {
	case err == nil && taken.Failure == "":
	case err == nil && row.kind == Delivery:
		status = TurnAttention
	case err == nil:
		status = TurnFailed
	case halt.Code.Status() == model.Attention:
		return c.doubt(row, err)
	case c.cancelled() && halt.Code != model.DiskFault:
		status, taken.Failure = TurnCancelled, model.ErrCancelled.Reason
	case halt.Code == model.Unstartable && c.self.depth > 0 && row.kind == Prompt:
		// Unlike a cap or a rejected login, this is the child's own failure.
		status, taken.Failure = TurnFailed, halt.Reason
	default:
		return err
	}
	if err := c.settle(ctx, c.self.id, row, status, taken); err != nil {
		return err
	}
	if status == TurnAttention {
		runner.Scope.MarkDoubt()
	}
	if c.self.parent == "" {
		c.rootSettled()
	}
	return nil
}

// compose is the same for a turn whenever it is called, so that the turn can be replayed.
func (c *conversation) compose(ctx context.Context, worktree string, earlier []turnRow, row turnRow) (t turn.Turn, err error) {
	agent := c.method.Agents[c.self.agent]
	t = c.task
	t.Folder, t.Profile, t.CancelMarkers, t.Delegates = c.self.folder, c.profile.Settings, c.markers, agent.Delegates
	t.Label = launch.Label{
		Role: cmp.Or(t.Label.Role, c.self.agent), Agent: c.self.agent, Session: c.self.id,
		Turn: row.number, Attempt: row.attempt, Profile: c.profile.Name, Excused: row.excused,
	}
	t.Delegate = func(call mailbox.Call) (mailbox.Reply, error) { return c.delegate(ctx, row.number, call) }
	own, err := method.AgentInstructions(agent, worktree)
	if err != nil {
		return t, fmt.Errorf("read the instructions of %s: %w", c.self.agent, err)
	}
	t.Instructions = strings.TrimSpace(c.instructions + "\n\n" + own)
	t.History = turn.History{}
	request := row.number
	for _, before := range earlier {
		t.History = before.History
		if before.kind == Prompt && row.kind == Delivery {
			request = before.number
		}
	}
	if t.Prompt, _, err = c.texts(ctx, c.self.id, request); err != nil || row.kind == Prompt {
		return t, err
	}
	// An agent that has lost its conversation needs the request again. A command
	// gets the results alone, or it might take them for the request and repeat it.
	t.Background = strings.TrimSpace(t.Background + "\n\n" + t.Prompt)
	if !registry.Capabilities(t.Profile.Harness).ReadsProse {
		t.Background = ""
	}
	err = c.wordDelivery(ctx, &t)
	return t, err
}

func deliveryFailed(number int, why string) *model.Halt {
	return model.Haltf(model.DeliveryFailed, "turn %d, which delivers results, failed: %s", number, why)
}

// doubt returns the halt for a turn in attention, which may be its own or a child's.
func (c *conversation) doubt(row turnRow, err error) error {
	traces, _ := c.self.folder.Traces()
	if own := ownDoubt(row, traces); own != nil {
		return c.self.named(own)
	}
	return err
}

// ownDoubt returns the halt for an unsettled launch of the open turn, or nil.
func ownDoubt(open turnRow, traces []turn.Trace) *model.Halt {
	halt := turn.Doubt(traces)
	if halt != nil && open.kind == Delivery {
		return deliveryFailed(open.number, halt.Reason)
	}
	return halt
}
