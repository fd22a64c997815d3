package model

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/model/usage"
)

// NewRunID names a run.
func NewRunID(now time.Time) string {
	return fmt.Sprintf("%s-%012x", now.UTC().Format("20060102"), rand.Uint64()>>16)
}

// WasCommitted reports whether the run's result, as far as the records know, is on its branch.
func (r Run) WasCommitted() bool {
	return r.Integration == Committed || r.Status == Current && r.Code != CompletedLocally
}

// Republished returns the run with its result due for integration again.
func (r Run) Republished() Run {
	r.Integration = Waiting
	if r.Status.Finished() {
		r.Status, r.Code, r.Reason = Published, LeftBranch, LeftBranchReason(r.Plan.Branch)
	}
	return r
}

// Verdict is what became of the publication that a run made.
type Verdict struct {
	Run    string `json:"Maker"`
	Commit string `json:"Commit"`
	// Refusal is empty if it was integrated.
	Refusal string `json:"Refusal"`
}

// After returns the run as a verdict leaves it. It leaves the status of a run whose audit is unfinished as it is.
func (r Run) After(verdict Verdict) Run {
	status, code := Integrated, Code("")
	r.Integration, r.Commit = Committed, cmp.Or(verdict.Commit, r.Commit)
	if verdict.Refusal != "" {
		status, code, r.Integration = Published, IntegrationRefused, Refused
	}
	if r.Status == Published {
		r.Status, r.Code, r.Reason = status, code, verdict.Refusal
	}
	return r
}

// Integration is where a run's publication stands. It is recorded apart from the
// status, so that neither a refusal nor an audit can cost a result.
type Integration string

// The states of a publication.
const (
	Unpublished Integration = ""
	Withheld    Integration = "withheld" // by --no-integrate or try
	Waiting     Integration = "waiting"
	Refused     Integration = "refused"
	Committed   Integration = "done"
)

// Run is one method applied to one target.
type Run struct {
	ID   string `json:"ID"`
	Plan *Plan  `json:"Plan"`
	// PlanID is shared by the runs that one command recorded.
	PlanID int64         `json:"PlanID"`
	Target target.Target `json:"Target"`
	// Latest is false once another run has superseded it.
	Latest bool `json:"Latest"`

	Status Status `json:"Status"`
	Code   Code   `json:"Code"`
	Reason string `json:"Reason"`

	Invocation int64     `json:"Shift"`
	Queued     time.Time `json:"Queued"`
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
func (r Run) Order() Order {
	return Order{Format: OrderFormat, Run: r.ID, Target: r.Target, Plan: *r.Plan}
}

// ResultRun is the run whose folder holds this one's evidence and publication.
func (r Run) ResultRun() string { return cmp.Or(r.Origin, r.ID) }

// Doubted returns a running run as it is shown while it is in doubt. A nil doubt changes nothing.
func (r Run) Doubted(doubt *Halt) Run {
	if doubt != nil && r.Status == Running {
		r.Status, r.Code, r.Reason = Attention, doubt.Code, doubt.Reason
	}
	return r
}

// Ending returns the run as it is after a receipt.
func (r Run) Ending(receipt Receipt) Run {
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
	case r.Status == Integrated:
		r.Integration = Committed
	case !receipt.Published && r.Status != Published:
	case r.Integration == Committed && r.Status == Published:
		r.Status = Integrated
	case r.Integration == Unpublished && r.Plan.NoIntegrate:
		r.Integration = Withheld
	case r.Integration == Unpublished || r.Integration == Refused:
		r.Integration = Waiting
	}
	return r
}
