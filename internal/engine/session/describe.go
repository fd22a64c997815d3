package session

import (
	"context"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// Answered is the status of a session that is quiet after a reply. Its other
// statuses are a target's: pending, running, stopped, failed and attention.
const Answered model.Status = "answered"

// State is a status and, where there is one, its cause.
type State struct {
	Status model.Status `json:"status"`
	Reason model.Text   `json:"reason"`
	Code   model.Code   `json:"reason_code"`
}

// Halted is the standing of a session that met halt.
func Halted(halt *model.Halt) State {
	return State{Status: halt.Code.Status(), Reason: model.Text(halt.Reason), Code: halt.Code}
}

// Session is a session as listings show it.
type Session struct {
	ID      string `json:"id"`
	Agent   string `json:"agent"`
	Profile string `json:"profile"`
	// Parent is empty for a root, and Delegation for a root or a synchronous child.
	Parent     string `json:"parent,omitempty"`
	Delegation string `json:"delegation,omitempty"`
	// Run is empty outside an analysis.
	Run   string `json:"run,omitempty"`
	Depth int    `json:"depth"`
	State
	// CostUSD and Usage leave out the session's descendants.
	CostUSD *float64    `json:"cost_usd"`
	Usage   usage.Usage `json:"usage"`
	Folder  string      `json:"folder"`
	// Log is where drover's own processes in the session's tree write.
	Log       string    `json:"log"`
	CreatedAt time.Time `json:"created_at"`
	Turns     []Turn    `json:"turns"`
}

// Turn is a turn as listings show it. Only Show fills in what follows Error.
type Turn struct {
	ID     string     `json:"id"`
	Number int        `json:"number"`
	Kind   Kind       `json:"kind"`
	Status TurnStatus `json:"status"`
	Error  string     `json:"error,omitempty"`
	Prompt string     `json:"prompt,omitempty"`
	// Delivers are the delegations whose results make up a delivery.
	Delivers []string `json:"delivers,omitempty"`
	Reply    string   `json:"reply,omitempty"`
	// Output is the folder of the files that the turn left.
	Output string `json:"output,omitempty"`
}

func (r *Registry) describeAll(ctx context.Context, nodes []node) (_ []Session, err error) {
	sessions := make([]Session, len(nodes))
	for i, n := range nodes {
		if sessions[i], err = r.describe(ctx, n); err != nil {
			return nil, err
		}
	}
	return sessions, nil
}

func (r *Registry) describe(ctx context.Context, n node) (Session, error) {
	s := Session{
		ID: n.id, Agent: n.agent, Profile: n.profile, Parent: n.parent, Delegation: n.delegation, Run: n.run, Depth: n.depth,
		Folder: string(n.folder), Log: n.scope.LogPath(), CreatedAt: time.Unix(0, n.created).UTC(),
	}
	turns, err := r.turns(ctx, n.id)
	last, err := first(turns, err, n.id)
	if err != nil {
		return s, err
	}
	for _, last = range turns {
		s.Turns = append(s.Turns, Turn{ID: taskID(n.id, last.number), Number: last.number, Kind: last.kind, Status: last.status, Error: last.Failure})
		s.Usage = s.Usage.Add(last.Usage)
	}
	s.State = last.standing()
	if n.busy || last.open() {
		traces, err := n.folder.Traces()
		if err != nil {
			return s, err
		}
		s.Usage = turn.Total(traces)
		s.State, err = r.busyStanding(ctx, n, turns, traces)
		if err != nil {
			return s, err
		}
	}
	s.CostUSD = s.Usage.Cost()
	return s, nil
}

// standing is that of a quiet session whose last turn is t.
func (t turnRow) standing() State {
	switch t.status {
	case TurnAnswered:
		return State{Status: Answered}
	case TurnCancelled:
		return Halted(model.ErrCancelled)
	default:
		return Halted(&model.Halt{Code: model.AttemptsSpent, Reason: t.Failure})
	}
}

// busyStanding looks at the launches too, since no driver may be alive to note a doubt.
func (r *Registry) busyStanding(ctx context.Context, n node, turns []turnRow, traces []turn.Trace) (State, error) {
	if next := slices.IndexFunc(turns, turnRow.open); next >= 0 {
		open := turns[next]
		if open.status == TurnAttention {
			return Halted(deliveryFailed(open.number, open.Failure)), nil
		}
		if doubt := ownDoubt(open, traces); doubt != nil {
			return Halted(doubt), nil
		}
	}
	if n.halt.Code != "" {
		return Halted(&n.halt), nil
	}
	if lease.Held(leasePath(n.scope)) && !durable.Exists(n.cancelMarker()) {
		return State{Status: model.Running}, nil
	}
	family, err := r.traces(ctx, n.id)
	switch doubt := turn.Doubt(family); {
	case doubt != nil:
		return Halted(doubt), err
	case slices.ContainsFunc(family, func(t turn.Trace) bool { return t.State == launch.Alive }):
		return State{Status: model.Running}, err
	case durable.Exists(n.cancelMarker()):
		return Halted(model.ErrCancelled), err
	}
	return Halted(model.Haltf(model.Interrupted, "it has no driver; it goes on from where it was")), err
}
