package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drover-cli/drover/delegation"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/wakeup"
	"github.com/drover-cli/drover/internal/workspace"
	"github.com/drover-cli/drover/internal/workspace/method"
)

// MaxPrompt is the size limit of a prompt.
const MaxPrompt = mailbox.MaxTask

// Request is a prompt for an agent outside an analysis.
type Request struct {
	Agent, Prompt string
	// Session continues a session instead of beginning one.
	Session string
	// Profile replaces the agent's own or the workspace's default.
	Profile string
	// Revision is the commit that a new session takes its agents from, instead of HEAD.
	Revision string
	Bounds
}

// Ticket names a turn that has been queued.
type Ticket struct {
	Session string
	Turn    int
}

// Ask recovers the workspace's sessions, queues a turn, and has a detached
// driver take it. It does not wait: Await does.
func (r *Registry) Ask(ctx context.Context, ws workspace.Workspace, request Request) (Ticket, error) {
	if err := cmp.Or(r.checkCaller(), request.check()); err != nil {
		return Ticket{}, err
	}
	if request.Session != "" {
		return r.follow(ctx, request)
	}
	root, err := r.begin(ctx, ws, request, "")
	return Ticket{Session: root.id, Turn: 1}, err
}

// Delegate starts a delegation for a caller that is no session of drover's, such
// as a person's own agent. Nothing is delivered: the caller has to Collect.
func (r *Registry) Delegate(ctx context.Context, ws workspace.Workspace, request Request) (delegation.Record, error) {
	if request.Session != "" {
		return delegation.Record{}, errors.New("a delegation begins a session of its own")
	}
	if err := cmp.Or(r.checkCaller(), request.check()); err != nil {
		return delegation.Record{}, err
	}
	root, err := r.begin(ctx, ws, request, "d"+newID())
	if err != nil {
		return delegation.Record{}, err
	}
	return r.delegations.Find(context.WithoutCancel(ctx), root.delegation)
}

// Collect claims and returns the finished delegations that have no parent
// session: those with the given IDs, or all. Each is returned once, to one
// caller; Delegation reads it again.
func (r *Registry) Collect(ctx context.Context, ids ...string) (collected []delegation.Record, err error) {
	if exists, err := r.exists(ctx); !exists {
		return nil, err
	}
	err = r.write(ctx, "collect", func(ctx context.Context, tx *sql.Tx) error {
		store := r.delegations.In(tx)
		waiting, err := store.UndeliveredTo(ctx, "")
		if err != nil {
			return err
		}
		for _, record := range waiting {
			if len(ids) > 0 && !slices.Contains(ids, record.ID) {
				continue
			}
			claimed, err := store.ClaimDelivery(ctx, record.ID)
			if err == nil && claimed {
				record, err = store.Find(ctx, record.ID)
				collected = append(collected, record)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return collected, nil
}

func (q Request) check() error {
	switch {
	case q.Agent == "":
		return errors.New("name an agent: one of the [agents.NAME] tables in drover.toml")
	case q.Session != "" && q.Revision != "":
		return errors.New("a session keeps the commit that it began with; leave out --revision, or begin a new session")
	case strings.TrimSpace(q.Prompt) == "":
		return errors.New("the prompt is empty")
	case len(q.Prompt) > MaxPrompt:
		return fmt.Errorf("the prompt is over the limit of %d MiB; shorten it", MaxPrompt>>20)
	}
	return nil
}

func newID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // it never fails
	return fmt.Sprintf("%x", id)
}

// begin records a new tree and starts its driver.
func (r *Registry) begin(ctx context.Context, ws workspace.Workspace, request Request, delegationID string) (root node, err error) {
	defer r.dir.HoldPins(ctx)()
	t, err := r.plant(ctx, ws, request)
	if err != nil {
		return root, err
	}
	if err := errors.Join(r.open(ctx), r.Recover(ctx)); err != nil {
		return root, err
	}
	root = node{
		id: t.id, tree: t.id, delegation: delegationID, agent: request.Agent, profile: t.plan.Method.Profile.Name,
		folder: turn.Folder(filepath.Join(t.folders(), "session."+t.id)),
	}
	if delegationID != "" {
		root.depth = 1
	}
	encoded, err := json.Marshal(t.plan)
	if err != nil {
		return root, err
	}
	err = r.write(ctx, "begin session", func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO trees (id, run, scope, workers, timeout, calls, plan) VALUES (?, '', ?, ?, ?, 1, ?)`,
			t.id, string(t.scope), t.workers, int64(t.timeout), string(encoded))
		if err != nil {
			return err
		}
		return r.insert(ctx, tx, root, "", request.Prompt)
	})
	if err != nil {
		return root, err
	}
	return root, r.summon(ctx, t)
}

// The bounds of a tree, unless the operator sets others. They are those of a run.
const (
	defaultWorkers = 3
	defaultTimeout = 2 * time.Hour
)

// plant checks a request and makes all that a new tree needs besides its records.
func (r *Registry) plant(ctx context.Context, ws workspace.Workspace, request Request) (t tree, err error) {
	t = tree{id: newID(), workers: cmp.Or(request.Workers, defaultWorkers), timeout: cmp.Or(request.Timeout, defaultTimeout)}
	t.scope = launch.Scope(r.dir.Path("sessions", t.id))
	if err := r.dir.Create(); err != nil {
		return t, err
	}
	selection := method.Selection{Agent: request.Agent, Profile: request.Profile, Revision: request.Revision}
	if t.plan.Method, err = method.Select(ctx, ws, selection, r.dir.Snapshots()); err != nil {
		return t, err
	}
	if err := checkProfiles(ctx, t.plan.Method, request.Terms); err != nil {
		return t, err
	}
	if t.plan.Drover, err = r.dir.PinSelf(); err != nil {
		return t, err
	}
	r.dir.KeepReserve()
	if err := durable.MkdirAll(t.waiters()); err != nil {
		return t, err
	}
	return t, r.ledger.Begin(ctx, t.account(), request.Terms)
}

// follow queues a turn in a session that exists.
func (r *Registry) follow(ctx context.Context, request Request) (Ticket, error) {
	root, err := r.find(ctx, request.Session)
	if err != nil {
		return Ticket{}, err
	}
	switch {
	case root.run != "":
		return Ticket{}, fmt.Errorf("session %s belongs to an analysis, which alone gives it turns", root.id)
	case root.depth > 0:
		return Ticket{}, fmt.Errorf("session %s works on a delegated task and takes no other turns", root.id)
	case !durable.Exists(string(root.scope)):
		return Ticket{}, fmt.Errorf("session %s has been cleaned and takes no more turns; begin a new one", root.id)
	case root.agent != request.Agent:
		return Ticket{}, fmt.Errorf("session %s is with %s, not %s", root.id, root.agent, request.Agent)
	case request.Profile != "" && request.Profile != root.profile:
		return Ticket{}, fmt.Errorf("session %s keeps its profile %s; leave out --profile, or begin a new session", root.id, root.profile)
	}
	t, err := r.tree(ctx, root.id)
	if err != nil {
		return Ticket{}, err
	}
	if err := r.ready(ctx, t, root); err != nil {
		return Ticket{}, err
	}
	if t, err = r.tree(ctx, root.id); err != nil {
		return Ticket{}, err
	}
	if err := r.rebound(ctx, t, request.Bounds); err != nil {
		return Ticket{}, err
	}
	if err := r.Recover(ctx); err != nil {
		return Ticket{}, err
	}
	ticket := Ticket{Session: root.id}
	err = r.write(ctx, "queue prompt", func(ctx context.Context, tx *sql.Tx) (err error) {
		// Results that were there first come first.
		if _, err = r.claim(ctx, tx, root.id); err != nil {
			return err
		}
		if ticket.Turn, err = appendTurn(ctx, tx, root.id, Prompt, 1, request.Prompt); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, countCall, root.id)
		return err
	})
	if err != nil {
		return Ticket{}, err
	}
	wakeup.SignalAll(t.waiters())
	return ticket, r.summon(ctx, t)
}

// ready lets a cancelled session go on, and refuses one in attention with its halt.
func (r *Registry) ready(ctx context.Context, t tree, root node) error {
	cancelled := durable.Exists(root.cancelMarker())
	if cancelled {
		if err := r.finishCancel(ctx, t); err != nil {
			return err
		}
	}
	now, err := r.Find(ctx, root.id)
	if err != nil {
		return err
	}
	if now.Status == model.Attention {
		return model.Haltf(now.Code, "%s; the new prompt was not queued", now.Reason)
	}
	if !cancelled {
		return nil
	}
	if err := os.Remove(root.cancelMarker()); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return errors.Join(durable.Sync(string(t.scope)), r.noteHalt(ctx, root.id, model.Halt{}))
}
