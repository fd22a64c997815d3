package run

import (
	"path/filepath"
	"time"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// records is a job's folder as the pinned child lays it out.
type records struct{ job.Job }

// steps has a folder for each step and each delegated session.
func (r records) steps() string { return r.Evidence() }

func (r records) acquisition() string { return filepath.Join(r.Evidence(), "source.json") }

// auditing exists while the audit is under way, and audited once it is over.
func (r records) auditing() string { return filepath.Join(r.Evidence(), "auditing") }
func (r records) audited() string  { return filepath.Join(r.Evidence(), "audit.json") }
func (r records) findings() string { return filepath.Join(string(r.Job), "findings") }

// binding ties a key to its run.
type binding struct {
	Run     string    `json:"run"`
	Started time.Time `json:"started"`
}

// allocate finds the run bound to the order's key, or binds it. The intent is
// journalled before the run's folder is made and becomes the binding after, so
// a folder that is missing under a binding was lost, and is never replaced:
// that would pay for the work a second time.
func (r records) allocate(order model.Order, entry model.Entry) (binding, error) {
	bound, found, err := durable.ReadJSON[binding](r.BindingPath())
	if err != nil {
		return bound, model.Gravest(err, model.Because(model.GuardRefused))
	}
	if found && bound.Run == order.Run && durable.Exists(r.Evidence()) {
		return bound, nil
	}
	if found || entry.Allocated || durable.Exists(r.acquisition()) {
		return bound, model.Haltf(model.GuardRefused,
			"the records of run %s are missing from %s; restore them, or pay for a new run with --force", order.Run, r.Job)
	}
	intent := r.BindingPath() + ".intent"
	bound = binding{Run: order.Run, Started: time.Now().UTC().Truncate(time.Second)}
	if err := durable.WriteJSON(intent, bound); err != nil {
		return bound, err
	}
	if err := durable.MkdirAll(r.Evidence()); err != nil {
		return bound, err
	}
	return bound, durable.Rename(intent, r.BindingPath())
}
