package model

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/model/usage"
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

	// Invocation is the working command that the run belongs to. Stored data calls that a shift.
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

// NewRunID names a run.
func NewRunID(now time.Time) string {
	return fmt.Sprintf("%s-%012x", now.UTC().Format("20060102"), rand.Uint64()>>16)
}

// WasCommitted reports whether the run's result, as far as the records know, is on its branch.
func (r Run) WasCommitted() bool {
	return r.Integration == Committed || r.Status == Current && r.Code != CompletedLocally
}

// Verdict is what became of the publication that a run made.
type Verdict struct {
	Run    string `json:"Maker"`
	Commit string `json:"Commit"`
	// Refusal is empty if it was integrated.
	Refusal string `json:"Refusal"`
}

// Basis is what the run's outcome was made from.
func (r Run) Basis() Basis {
	made := r.Plan.Method
	basis := Basis{
		Run:           r.ResultRun(),
		MethodDigest:  made.Digest,
		ProfileDigest: made.Profile.Digest,
		Answers:       made.Answers,
		Programs:      made.Programs,
		Revision:      r.Revision,
		Status:        r.Status,
		Commit:        r.Commit,
		Shared:        r.Target.Shared,
	}
	if r.ReadParams {
		basis.Params = r.Target.Params.Map()
	}
	return basis
}

// IDs names some runs, in their order.
func IDs(runs []Run) []string {
	ids := make([]string, len(runs))
	for i, run := range runs {
		ids[i] = run.ID
	}
	return ids
}

// Reusable returns the outcomes of some runs that could stand in for a new run, in the same order.
func Reusable(runs []Run) []Basis {
	var bases []Basis
	for _, run := range runs {
		basis := run.Basis()
		switch {
		case run.Status == Local:
		case run.WasCommitted(), run.Status == Published && run.Integration == Withheld:
			basis.Status = Published
		default:
			continue
		}
		bases = append(bases, basis)
	}
	return bases
}
