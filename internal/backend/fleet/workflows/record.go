// Package workflows is the fleet's state as Temporal keeps it: one workflow for each
// target, and one for what is fleet-wide. Each shows its whole state in its
// memo, so that it can be read while no worker is running.
//
// Running workflows are replayed against this code. A change to the order of
// their commands needs workflow.GetVersion, and the types only ever gain fields.
package workflows

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/state"
)

// The bounds that keep a record, and so every payload, small.
const (
	// MaxTarget bounds a target's JSON, params included.
	MaxTarget = 16 << 10
	maxText   = 2000
	maxClones = 32
)

// Record is a target's latest run under one method. Its Plan names the method
// and carries none of its settings, which hosts read from the commit.
type Record struct {
	model.Run
	// Version counts changes, so that a reader can tell a stale copy.
	Version int64 `json:"Version"`
	// Called says that a working command wants this pending run placed.
	Called bool `json:"Called,omitempty"`
	// Placed is the invocation in which the last claim was made.
	Placed int64 `json:"Placed,omitempty"`
	// Host is where the run is bound, and State its state folder there.
	Host        string    `json:"Host,omitempty"`
	State       state.Dir `json:"State,omitempty"`
	Unreachable bool      `json:"Unreachable,omitempty"`
	Cancelling  bool      `json:"Cancelling,omitempty"`
	CleanDue    bool      `json:"CleanDue,omitempty"`

	// Clone submitted the run, and Prior is what its branch had for the target.
	Clone string `json:"Clone"`
	Prior Prior  `json:"Prior,omitzero"`
	// FinishesForce names the run of an unfinished --force command that the submitter repeats.
	FinishesForce string `json:"FinishesForce,omitempty"`
	// Tree is the publication's Git tree, once origin has it.
	Tree string `json:"Tree,omitempty"`
	// Wanted are the clones that asked for the result and have not integrated it yet.
	Wanted []Want `json:"Wanted,omitempty"`
	// Last is the target's newest outcome, which may be an earlier run's.
	Last *Made `json:"Last,omitempty"`
}

// Want is a clone's wish to have a result on one of its branches.
type Want struct {
	Clone  string `json:"Clone"`
	Branch string `json:"Branch"`
}

// Prior is a target's committed result in the submitting clone, whose branch a host cannot see.
type Prior struct {
	Tree string `json:"Tree,omitempty"`
	// Run and Revision are its provenance's. SameMethod says that a new run would differ in its source at most.
	Run        string `json:"Run,omitempty"`
	Revision   string `json:"Revision,omitempty"`
	SameMethod bool   `json:"SameMethod,omitempty"`
	// OtherProfile says that the method is the same, and the profile is not.
	OtherProfile bool `json:"OtherProfile,omitempty"`
	// Foreign says that it has no provenance, and Fault why the one that it has cannot be used.
	Foreign bool   `json:"Foreign,omitempty"`
	Fault   string `json:"Fault,omitempty"`
	// Edited names what a person has changed in it, committed or not.
	Edited []string `json:"Edited,omitempty"`
	// Missing names the files that its commit lacks.
	Missing []string `json:"Missing,omitempty"`
}

// Made is an outcome that can make a later run needless.
type Made struct {
	model.Basis
	Tree string `json:"Tree,omitempty"`
	// Host made it, and has its evidence.
	Host string `json:"Host,omitempty"`
	// Have are the clones that have had it on their branch.
	Have []string `json:"Have,omitempty"`
}

// KeyOf names a target under a method.
func KeyOf(identity, method string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(method+"\x00"+identity)))
}

// Key names the record's workflow within its fleet.
func (r Record) Key() string { return KeyOf(r.Target.Identity, r.Plan.Method.Name) }

// Claim is the run's present or last claim.
func (r Record) Claim() Claim {
	return Claim{Key: r.Key(), Run: r.ID, Entry: r.Entry, Invocation: r.Placed}
}

// Holds reports whether a host's claim is still the one that counts.
func (r Record) Holds(c Claim) bool {
	return r.ID == c.Run && r.Entry == c.Entry && r.Status == model.Running
}

// Earlier is the outcome, beyond the submitter's branch, that may stand in for this run.
func (r Record) Earlier() []model.Basis {
	if r.Last == nil {
		return nil
	}
	return []model.Basis{r.Last.Basis}
}

// HadBy is the run of the target's last outcome, if a clone has had that on its branch.
func (r Record) HadBy(clone string) string {
	if r.Last == nil || !slices.Contains(r.Last.Have, clone) {
		return ""
	}
	return r.Last.Run
}

// ResultTree is the Git tree of the record's result, also if an earlier run made it. It is empty if there is none.
func (r Record) ResultTree() string {
	switch {
	case r.Tree != "":
		return r.Tree
	case r.Last != nil && r.Last.Run == r.ResultRun():
		return r.Last.Tree
	case r.Prior.Run == r.ResultRun():
		return r.Prior.Tree
	}
	return ""
}

// Unintegrated reports whether there is a publication that no clone's branch has.
func (r Record) Unintegrated() bool {
	return r.Tree != "" && r.Integration != model.Committed && r.Status != model.Current
}

// Want returns a clone's open wish.
func (r Record) Want(clone string) (Want, bool) {
	if i := slices.IndexFunc(r.Wanted, func(w Want) bool { return w.Clone == clone }); i >= 0 {
		return r.Wanted[i], true
	}
	return Want{}, false
}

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
	case c.Run != r.ID:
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
	if !model.Decide(situation).KeepsRun() {
		fresh.Version = r.Version
		fresh.Last = r.Last
		// Another clone that waits for the target waits for this run now.
		others := slices.DeleteFunc(r.Wanted, func(w Want) bool { return w.Clone == fresh.Clone })
		fresh.Wanted = newest(append(others, fresh.Wanted...))
		*r = fresh
		return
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
		Version: r.Version, Clone: r.Clone, Prior: r.Prior, Wanted: r.Wanted, Last: r.Last,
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
	r.Called = r.Status == model.Pending && r.Invocation > r.Placed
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

// Clip shortens foreign text that goes into a payload. The host keeps all of it.
func Clip(text string) string { return fmt.Sprintf("%.*s", maxText, text) }
