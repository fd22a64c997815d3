// Package workflows is the fleet's state as Temporal keeps it: one workflow for each
// target, and one for what is fleet-wide. Each shows its whole state in its
// memo, so that it can be read while no worker is running.
//
// Running workflows are replayed against this code. A change to the order of
// their commands needs workflow.GetVersion, and the types only ever gain fields.
package workflows

import (
	"crypto/sha256"
	"fmt"
	"slices"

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
	// Uncalled is the last invocation to call the run before it was left to the next. Its caps still bind it.
	Uncalled int64 `json:"Uncalled,omitempty"`
	// Host is where the run is bound, and State its state folder there.
	Host        string    `json:"Host,omitempty"`
	State       state.Dir `json:"State,omitempty"`
	Unreachable bool      `json:"Unreachable,omitempty"`
	Cancelling  bool      `json:"Cancelling,omitempty"`
	CleanDue    bool      `json:"CleanDue,omitempty"`
	// Forgotten takes the target out of every listing, until it is submitted again.
	Forgotten bool `json:"Forgotten,omitempty"`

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
	// PartDigest is its provenance's too, for a target with a subdir.
	PartDigest string `json:"PartDigest,omitempty"`
	// OtherProfile says that the method is the same, and the profile is not.
	OtherProfile bool `json:"OtherProfile,omitempty"`
	// ReadParams says that the target's params may have shaped it.
	ReadParams bool `json:"ReadParams,omitempty"`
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

// Clip shortens foreign text that goes into a payload. The host keeps all of it.
func Clip(text string) string { return fmt.Sprintf("%.*s", maxText, text) }
