package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"iter"
	"time"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/db"
)

// Integration is where a run's publication stands. It is recorded apart from the
// status, so that neither a refusal nor an audit can cost a result.
type Integration string

// The states of a publication.
const (
	Unpublished Integration = ""
	Withheld    Integration = "withheld" // by --no-integrate or try
	Waiting     Integration = "waiting"
	Refused     Integration = "refused"
	Done        Integration = "done"
)

// Run is one method applied to one target.
type Run struct {
	ID   string    `json:"ID"`
	Plan *job.Plan `json:"Plan"`
	// PlanID is shared by the runs that one command recorded.
	PlanID int64         `json:"PlanID"`
	Target target.Target `json:"Target"`
	// Latest is false once another run has superseded it.
	Latest bool `json:"Latest"`

	Status model.Status `json:"Status"`
	Code   model.Code   `json:"Code"`
	Reason string       `json:"Reason"`

	Shift  int64     `json:"Shift"`
	Queued time.Time `json:"Queued"`
	// Entry counts claims, and Grants retries.
	Entry     int       `json:"Entry"`
	Grants    int       `json:"Grants"`
	Allocated bool      `json:"Allocated"`
	Slot      int       `json:"Slot"`
	Started   time.Time `json:"Started"`
	Ended     time.Time `json:"Ended"`

	Revision   string      `json:"Revision"`
	ReadParams bool        `json:"ReadParams"`
	Usage      usage.Usage `json:"Usage"`
	Audit      string      `json:"Audit"`
	// Origin is the earlier run whose outcome made this one needless.
	Origin string `json:"Origin"`

	Integration Integration `json:"Integration"`
	Commit      string      `json:"Commit"`
	Cleaned     bool        `json:"Cleaned"`
}

// Order is what the run is to do.
func (r Run) Order() job.Order {
	return job.Order{Format: job.Format, Run: r.ID, Target: r.Target, Plan: *r.Plan}
}

// Maker is the run whose folder holds this one's evidence and publication.
func (r Run) Maker() string { return cmp.Or(r.Origin, r.ID) }

// Doubted returns a running run as it is shown while it is in doubt. A nil doubt changes nothing.
func (r Run) Doubted(doubt *model.Halt) Run {
	if doubt != nil && r.Status == model.Running {
		r.Status, r.Code, r.Reason = model.Attention, doubt.Code, doubt.Reason
	}
	return r
}

// Ending returns the run as it is after a receipt.
func (r Run) Ending(receipt job.Receipt) Run {
	r.Status, r.Code, r.Reason, r.Audit = receipt.Status, receipt.Code, receipt.Reason, receipt.Audit
	r.Allocated, r.ReadParams = r.Allocated || receipt.Allocated, r.ReadParams || receipt.ReadParams
	r.Revision, r.Origin = cmp.Or(receipt.Revision, r.Revision), receipt.Origin
	r.Commit = cmp.Or(receipt.Commit, r.Commit)
	// A receipt that the child did not write knows nothing of what was spent.
	if used := receipt.Usage; used.KnownTokens() > 0 || used.KnownUSD > 0 || used.CostUnknown {
		r.Usage = used
	}
	if r.Ended = receipt.Ended; r.Ended.IsZero() {
		r.Ended = time.Now()
	}
	switch {
	case r.Status == model.Integrated:
		r.Integration = Done
	case !receipt.Published && r.Status != model.Published:
	case r.Integration == Done && r.Status == model.Published:
		r.Status = model.Integrated
	case r.Integration == Unpublished && r.Plan.NoIntegrate:
		r.Integration = Withheld
	case r.Integration == Unpublished || r.Integration == Refused:
		r.Integration = Waiting
	}
	return r
}

const runColumns = `id, plan, target, latest, status, code, reason, shift, queued, entry, grants, allocated, slot,
	started, ended, revision, read_params, usage, audit, origin, integration, git_commit, cleaned`

const selectRuns = `SELECT ` + runColumns + ` FROM runs `

func (s session) scanRun(row db.Row) (r Run, err error) {
	var queued, started, ended int64
	var targetJSON, usageJSON []byte
	err = row.Scan(&r.ID, &r.PlanID, &targetJSON, &r.Latest, &r.Status, &r.Code, &r.Reason, &r.Shift, &queued, &r.Entry, &r.Grants,
		&r.Allocated, &r.Slot, &started, &ended, &r.Revision, &r.ReadParams, &usageJSON, &r.Audit, &r.Origin, &r.Integration,
		&r.Commit, &r.Cleaned)
	if err != nil {
		return r, err
	}
	r.Queued, r.Started, r.Ended = instant(queued), instant(started), instant(ended)
	r.Plan, err = s.plan(r.PlanID)
	return r, errors.Join(err, json.Unmarshal(targetJSON, &r.Target), json.Unmarshal(usageJSON, &r.Usage))
}

// stream yields the runs of a query one at a time.
func (s session) stream(query string, args ...any) iter.Seq2[Run, error] {
	return func(yield func(Run, error) bool) {
		err := s.each(func(row db.Row) error {
			run, err := s.scanRun(row)
			if err == nil && !yield(run, nil) {
				return errEnough
			}
			return err
		}, query, args...)
		if err != nil {
			yield(Run{}, err)
		}
	}
}

func (s session) runs(query string, args ...any) (runs []Run, _ error) {
	for run, err := range s.stream(query, args...) {
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
	return runs, nil
}

func (s session) run(query string, args ...any) (Run, bool, error) {
	for run, err := range s.stream(query, args...) {
		return run, err == nil, err
	}
	return Run{}, false, nil
}

func instant(nanos int64) time.Time {
	if nanos == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanos)
}
