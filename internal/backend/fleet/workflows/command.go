package workflows

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/model"
)

// Verb is a kind of Command.
type Verb string

// The commands.
const (
	Submit      Verb = "submit"
	Call        Verb = "call"
	Acknowledge Verb = "acknowledge"
	Retry       Verb = "retry"
	Cancel      Verb = "cancel"
	Judge       Verb = "judge"
	Forget      Verb = "forget"
)

// Command changes a record. One that no longer applies changes nothing, so any may be sent twice.
type Command struct {
	Verb Verb `json:"Verb"`
	// Run is the run that the sender means.
	Run string `json:"Run,omitempty"`
	// Fresh is what Submit would record for a new target.
	Fresh *Record `json:"Fresh,omitempty"`
	// Invocation is the calling command's, and Prior what it sees on its branch.
	Invocation int64  `json:"Shift,omitempty"`
	Clone      string `json:"Clone,omitempty"`
	Prior      *Prior `json:"Prior,omitempty"`
	// Replacement names the run that Acknowledge starts in place of a silent host's.
	Replacement string        `json:"Replacement,omitempty"`
	UseAnswer   bool          `json:"UseAnswer,omitempty"`
	Verdict     model.Verdict `json:"Verdict,omitzero"`
	// AtWork says that Acknowledge is for a run in doubt whose other workers go on.
	AtWork bool `json:"AtWork,omitempty"`
}

// apply carries out what needs no host.
func (r *Record) apply(c Command, now time.Time) {
	switch {
	case c.Verb == Submit:
		r.submit(*c.Fresh)
	case c.Verb == Judge:
		r.judge(c.Clone, c.Verdict)
	case c.Run != r.ID, r.Forgotten:
	case c.Verb == Forget:
		if r.Status == model.Pending {
			r.cancel()
		}
		r.Forgotten = r.Forget()
	case c.Verb == Call:
		r.call(c.Invocation, c.Clone, c.Prior)
	case c.Verb == Retry:
		if r.Retry() {
			r.awaitCall()
		}
	case c.Verb == Cancel && r.Status == model.Running:
		r.Cancelling = true
	case c.Verb == Cancel:
		r.cancel()
	case c.Verb == Acknowledge && r.Unreachable && c.Replacement != "":
		r.replace(c.Replacement, now)
	}
}

func (r *Record) submit(fresh Record) {
	if fresh.ID == r.ID {
		return
	}
	situation := model.Situation{
		Plan:          *fresh.Plan,
		Target:        fresh.Target,
		Latest:        &r.Run,
		FinishesForce: fresh.FinishesForce == r.ID,
	}
	decision := model.Decide(situation)
	if r.Forgotten || !decision.KeepsRun() {
		fresh.Version = r.Version
		fresh.Last = r.Last
		// Another clone that waits for the target waits for this run now.
		others := slices.DeleteFunc(r.Wanted, func(w Want) bool { return w.Clone == fresh.Clone })
		fresh.Wanted = newest(append(others, fresh.Wanted...))
		*r = fresh
		return
	}
	if decision.Action == model.RetryRun {
		r.Retry()
	}
	if _, known := r.Want(fresh.Clone); !known {
		r.Wanted = newest(append(r.Wanted, fresh.Wanted...))
	}
	r.call(fresh.Invocation, fresh.Clone, &fresh.Prior)
}

func (r *Record) call(invocation int64, clone string, prior *Prior) {
	r.Invocation = max(r.Invocation, invocation)
	r.Called = r.Status == model.Pending
	if r.Called && !r.Allocated && clone == r.Clone && prior != nil {
		r.Prior = *prior
	}
}

// awaitCall leaves a run that has become pending to the next working command.
func (r *Record) awaitCall() {
	r.Uncalled = r.lastCaller()
	r.Invocation = 0
	r.Called = false
}

func (r *Record) cancel() {
	if r.Cancel() {
		r.Called = false
		r.Cancelling = false
		r.Unreachable = false
	}
}

// replace gives up on the host. Whatever it does later concerns a run that no longer counts.
func (r *Record) replace(id string, now time.Time) {
	cancelled := r.Cancelling
	*r = Record{
		Run: model.Run{ID: id, Plan: r.Plan, PlanID: r.PlanID, Target: r.Target, Latest: true, Status: model.Pending,
			Queued: r.Queued},
		Version: r.Version, Clone: r.Clone, Prior: r.Prior, Wanted: r.Wanted, Last: r.Last, Uncalled: r.lastCaller(),
	}
	if cancelled {
		r.cancel()
		r.Ended = now
	}
}

func (r *Record) bind(p Placement, now time.Time) {
	// A fleet's runs are numbered for display alone, so they have no slot.
	r.Run.Claim(0, now)
	r.Host = p.Host
	r.State = p.State
	r.Called = false
	r.Placed = r.Invocation
}

func (r *Record) settle(d Delivery, now time.Time) {
	r.Settle(d.Receipt, now)
	r.Tree = cmp.Or(d.Tree, r.Tree)
	switch {
	case r.Origin != "" && r.Status == model.Published:
		r.Tree = r.Last.Tree
	case r.Origin == "" && (r.Tree != "" || r.Status == model.Local) && (r.Last == nil || r.Last.Run != r.ID):
		r.Last = &Made{Basis: r.Basis(), Tree: r.Tree, Host: r.Host}
		if r.Tree != "" {
			r.Last.Status = model.Published
		}
	case r.Status == model.Current && r.Code != model.CompletedLocally:
		// That speaks of the submitter's branch alone. Other clones may still wait for the result.
		r.had(r.Clone)
		if len(r.Wanted) > 0 && r.Last != nil && r.Last.Run == r.Origin {
			r.Tree = r.Last.Tree
		}
	}
	if r.Status == model.Pending && r.Cancelling {
		r.cancel()
	}
	// If it only had to wait, and a later command has asked since, that one's terms may let it go on.
	// One that waits for its Git host is offered again at once, and told for how long.
	r.Called = r.Status == model.Pending && (r.Invocation > r.Placed || r.Code == model.GitHostHeld)
	r.Cancelling = false
	r.planCleaning()
}

func (r *Record) judge(clone string, v model.Verdict) {
	if v.Run != r.ResultRun() || r.Tree == "" {
		return
	}
	v.Refusal = Clip(v.Refusal)
	if r.Unintegrated() {
		r.RecordIntegration(v)
		r.planCleaning()
	}
	if v.Refusal == "" {
		r.had(clone)
	}
}

// had notes that a clone's branch has the result.
func (r *Record) had(clone string) {
	r.Wanted = slices.DeleteFunc(r.Wanted, func(w Want) bool { return w.Clone == clone })
	if r.Last != nil && r.Last.Run == r.ResultRun() && !slices.Contains(r.Last.Have, clone) {
		r.Last.Have = newest(append(r.Last.Have, clone))
	}
}

func (r *Record) planCleaning() {
	r.CleanDue = r.Plan.Clean != "" && r.Origin == "" && (r.Status == model.Integrated || r.Status == model.Local)
}

func newest[T any](clones []T) []T { return clones[max(0, len(clones)-maxClones):] }
