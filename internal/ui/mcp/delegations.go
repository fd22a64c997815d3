package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/drover-cli/drover/delegation"
	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
)

type delegateInput struct {
	Agent   string `json:"agent" jsonschema:"One of the agents that the workspace tool lists."`
	Task    string `json:"task" jsonschema:"All that the agent needs to know; it does not see this conversation."`
	Profile string `json:"profile,omitempty"`
	capsInput
}

// delegationOutput is a record with its result as a page of text.
type delegationOutput struct {
	delegation.Lineage
	Status delegation.Status `json:"status"`
	Result *page             `json:"result"`
	Error  string            `json:"error,omitempty"`
	// Child says why a dispatched one has not finished, which may be for the user to decide.
	Child *session.State `json:"child,omitempty"`
	// Holds are those that it may be waiting for.
	Holds []model.Hold `json:"holds,omitempty"`
	// DeliveryTurn says how the parent's turn with the result has gone.
	DeliveryTurn *session.DeliveryTurn `json:"delivery_turn,omitempty"`
}

func describeDelegation(
	ctx context.Context, sessions *session.Registry, r delegation.Record, offset, size int,
) (delegationOutput, error) {
	out := delegationOutput{Lineage: r.Lineage, Status: r.Status, Error: shortened(r.Error, longestLine)}
	if r.Status == delegation.Dispatched {
		child, err := sessions.Find(ctx, r.ChildSessionID)
		child.Reason = shortened(child.Reason, longestLine)
		out.Child = &child.State
		return out, err
	}
	shown, err := sessions.WithTurn(ctx, r)
	if err != nil {
		return out, err
	}
	if shown.Turn != nil {
		shown.Turn.Error = shortened(shown.Turn.Error, longestLine)
		out.DeliveryTurn = shown.Turn
	}
	if r.Error != "" {
		return out, nil
	}
	var text string
	if json.Unmarshal(r.Result, &text) != nil {
		text = string(r.Result)
	}
	result, err := pageOf(text, offset, size)
	out.Result = &result
	return out, err
}

func delegate(ctx context.Context, backend app.Local, in delegateInput) (out delegationOutput, err error) {
	request := session.Request{Agent: in.Agent, Prompt: in.Task, Profile: in.Profile}
	request.Terms, err = in.terms()
	if err != nil {
		return out, err
	}
	sessions := session.In(backend.State())
	defer sessions.Close()
	record, err := sessions.Delegate(ctx, backend.Workspace(), request)
	return delegationOutput{Lineage: record.Lineage, Status: record.Status}, err
}

type delegationInput struct {
	ID     string `json:"id"`
	Offset int    `json:"offset,omitempty" jsonschema:"The next_offset of the result's page before."`
}

func readDelegation(ctx context.Context, backend app.Local, in delegationInput) (delegationOutput, error) {
	sessions := session.In(backend.State())
	defer sessions.Close()
	record, err := sessions.Delegation(ctx, in.ID)
	if err != nil {
		return delegationOutput{}, err
	}
	out, err := describeDelegation(ctx, sessions, record, in.Offset, pageBytes)
	if err != nil || record.Status != delegation.Dispatched {
		return out, err
	}
	out.Holds, err = sessions.Holds(ctx)
	return out, err
}

type collectInput struct {
	IDs []string `json:"ids,omitempty" jsonschema:"Which to collect. Without them: any, also of other conversations."`

	WaitSeconds int `json:"wait_seconds,omitempty" jsonschema:"Wait up to so long (at most 50) for one to finish."`
}

type collectOutput struct {
	Collected   []delegationOutput `json:"collected"`
	Outstanding []delegationOutput `json:"outstanding"`
	// Holds are those that the outstanding ones may be waiting for.
	Holds []model.Hold `json:"holds,omitempty"`
	// More counts those that did not fit, and are left for the next call.
	More int `json:"more"`
}

func collect(ctx context.Context, backend app.Local, in collectInput) (collectOutput, error) {
	const mostListed = 20
	out := collectOutput{Collected: []delegationOutput{}, Outstanding: []delegationOutput{}}
	sessions := session.In(backend.State())
	defer sessions.Close()
	// A child whose driver was killed would otherwise never finish.
	if err := sessions.Recover(ctx); err != nil {
		return out, err
	}
	finished, outstanding, err := awaitAny(ctx, sessions, in)
	if err != nil {
		return out, err
	}
	if len(outstanding) > 0 {
		out.Holds, err = sessions.Holds(ctx)
		if err != nil {
			return out, err
		}
	}
	out.More = max(0, len(finished)-mostListed) + max(0, len(outstanding)-mostListed)
	for _, record := range outstanding[:min(len(outstanding), mostListed)] {
		described, err := describeDelegation(ctx, sessions, record, 0, 0)
		if err != nil {
			return out, err
		}
		out.Outstanding = append(out.Outstanding, described)
	}
	if len(finished) == 0 {
		return out, nil
	}
	// The claim comes last, and only for a caller that is still listening.
	if err := ctx.Err(); err != nil {
		return out, err
	}
	claimed, err := sessions.Collect(ctx, finished[:min(len(finished), mostListed)]...)
	for _, record := range claimed {
		described, _ := describeDelegation(ctx, sessions, record, 0, pageBytes/len(claimed))
		out.Collected = append(out.Collected, described)
	}
	return out, err
}

// awaitAny returns the IDs that are ready to collect, and the records that are not.
func awaitAny(
	ctx context.Context, sessions *session.Registry, in collectInput,
) (finished []string, outstanding []delegation.Record, _ error) {
	for _, id := range in.IDs {
		if record, err := sessions.Delegation(ctx, id); err != nil {
			return nil, nil, err
		} else if record.ParentSessionID != "" {
			return nil, nil, errors.New(id + " is delivered to its parent session, and cannot be collected")
		}
	}
	waiting, cancel := waitFor(ctx, in.WaitSeconds)
	defer cancel()
	for {
		records, err := sessions.Delegations(ctx, true)
		outstanding = nil
		for _, r := range records {
			switch {
			case r.ParentSessionID != "" || len(in.IDs) > 0 && !slices.Contains(in.IDs, r.ID):
			case r.Status == delegation.Completed:
				finished = append(finished, r.ID)
			default:
				outstanding = append(outstanding, r)
			}
		}
		if err != nil || len(finished) > 0 || len(outstanding) == 0 {
			return finished, outstanding, err
		}
		select {
		case <-waiting.Done():
			return nil, outstanding, nil
		case <-time.After(250 * time.Millisecond):
		}
	}
}
