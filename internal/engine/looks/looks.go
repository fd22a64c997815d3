// Package looks records what a worker looked at, and tells whether it would see the same in other files.
package looks

import "context"

// Roots are the folders whose content is not part of a request.
type Roots struct {
	// Source is the frozen source, and Worktree holds the method's files.
	Source, Worktree string
}

// Record is what a worker looked at. The zero value is incomplete.
type Record struct {
	// Complete says that the worker saw nothing of the roots but Looks.
	Complete bool   `json:"complete"`
	Looks    []Look `json:"looks,omitempty"`
}

// Look is one read, listing or search.
type Look struct {
	Kind string `json:"kind"`
}

// Holds reports whether the record is complete, and every look returns the same in roots.
func (r Record) Holds(ctx context.Context, _ Roots) (bool, error) {
	return r.Complete && len(r.Looks) == 0, ctx.Err()
}
