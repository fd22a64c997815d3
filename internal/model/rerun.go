package model

import (
	"github.com/drover-cli/drover/internal/model/target"
)

// Rerun is why a target that has a result runs again. A workflow reads it as target.previous.reason.
type Rerun string

// Of the reasons that hold, the first counts.
const (
	RerunMethod  Rerun = "method"
	RerunProfile Rerun = "profile"
	RerunForced  Rerun = "forced"
	RerunSource  Rerun = "source"
)

// OtherAuthor reports whether the last result is by another version of the method, or another profile.
func (r Rerun) OtherAuthor() bool { return r == RerunMethod || r == RerunProfile }

// Rerun says why a run under plan replaces b, given that it does.
func (b Basis) Rerun(plan Plan, t target.Target) Rerun {
	m := plan.Method
	same := b.SameMethod(m, t)
	switch {
	case same && plan.Force:
		return RerunForced
	case same:
		return RerunSource
	}
	// A profile brings programs of its own.
	withThisProfile := b
	withThisProfile.ProfileDigest = m.Profile.Digest
	withThisProfile.Programs = m.Programs
	if b.ProfileDigest != m.Profile.Digest && withThisProfile.SameMethod(m, t) {
		return RerunProfile
	}
	return RerunMethod
}
