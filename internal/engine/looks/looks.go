// Package looks records what a worker looked at, and tells whether it would see the same in other files.
//
// It does not imitate a CLI's tools. A look's fingerprint covers all that such a tool's result can depend on,
// so equal fingerprints mean equal results, and where that takes more than the result shows, it covers more.
// Drover's own tools need no such care: the fingerprint of a Page is that of the page itself.
package looks

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"slices"

	"github.com/drover-cli/drover/internal/engine/browse"
)

// version is part of every fingerprint. Raise it when one comes to cover more, so that no older record holds.
const version = 1

// errDoubt is a look whose result no fingerprint here is known to cover.
var errDoubt = errors.New("what the tool returns is in doubt")

// Roots are the folders whose content is not part of a request.
type Roots struct {
	// Source is the frozen source, and Worktree holds the method's files.
	Source, Worktree string
}

// Root names one of the Roots.
type Root string

// The roots.
const (
	Source   Root = "source"
	Worktree Root = "worktree"
)

// Kind is what a look does.
type Kind string

// The kinds of look.
const (
	Exists Kind = "exists" // whether there is anything at Path
	Read   Kind = "read"   // a file, or some of its lines
	List   Kind = "list"   // the entries of one folder
	Find   Kind = "find"   // the names below Path that match Glob
	Search Kind = "search" // what matches Query in the files below Path that match Glob
	Page   Kind = "page"   // what package browse shows of Path for Request
)

// Record is what a worker looked at. The zero value is incomplete.
type Record struct {
	// Complete says that the worker saw nothing of the roots but Looks.
	Complete bool   `json:"complete"`
	Looks    []Look `json:"looks,omitempty"`
}

// Look is one read, listing or search.
type Look struct {
	Kind Kind `json:"kind"`
	Root Root `json:"root"`
	// Path is clean, and relative to the root.
	Path  string `json:"path"`
	Lines Lines  `json:"lines,omitzero"`
	// Glob is as ripgrep and fd take it. An empty one matches every name.
	Glob        string         `json:"glob,omitempty"`
	Query       Query          `json:"query,omitzero"`
	Request     browse.Request `json:"request,omitzero"`
	Fingerprint string         `json:"fingerprint"`
}

// Lines is the part of a file that is read. The zero value is all of it.
type Lines struct {
	// First counts from 1.
	First int `json:"first,omitempty"`
	Count int `json:"count,omitempty"`
	// Total says that the tool also tells how many lines the file has.
	Total bool `json:"total,omitempty"`
}

// Take fingerprints the looks, which are all that a worker saw of roots. After an error the record is incomplete.
func Take(ctx context.Context, roots Roots, looks []Look) (Record, error) {
	var distinct []Look
	seen := map[Look]bool{}
	for _, look := range looks {
		look.Fingerprint = ""
		if !seen[look] {
			seen[look] = true
			distinct = append(distinct, look)
		}
	}
	prints, err := fingerprints(ctx, roots, distinct)
	if err != nil {
		return Record{}, err
	}
	for i := range distinct {
		distinct[i].Fingerprint = prints[i]
	}
	return Record{Complete: true, Looks: distinct}, nil
}

// Holds reports whether the record is complete, and every look returns the same in roots.
func (r Record) Holds(ctx context.Context, roots Roots) (bool, error) {
	if !r.Complete {
		return false, nil
	}
	// The looks at one path come first, since a change there spares the walk.
	direct := slices.DeleteFunc(slices.Clone(r.Looks), Look.walks)
	walking := slices.DeleteFunc(slices.Clone(r.Looks), func(look Look) bool { return !look.walks() })
	for _, looks := range [][]Look{direct, walking} {
		prints, err := fingerprints(ctx, roots, looks)
		if errors.Is(err, errDoubt) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		if !slices.EqualFunc(looks, prints, func(look Look, today string) bool { return look.Fingerprint == today }) {
			return false, nil
		}
	}
	return true, nil
}

func (l Look) walks() bool {
	return l.Kind == Find || l.Kind == Search || l.Request.Action == browse.Search || l.Request.Glob != ""
}

// fingerprints returns one for each look. The looks that walk share one pass over the files.
func fingerprints(ctx context.Context, roots Roots, looks []Look) ([]string, error) {
	sums := make([]hash.Hash, len(looks))
	var scans []*scan
	for i, look := range looks {
		sums[i] = sha256.New()
		fmt.Fprintln(sums[i], "drover look", version)
		pending, err := look.describe(ctx, roots, sums[i])
		if err != nil {
			return nil, fmt.Errorf("%s %q in the %s: %w", look.Kind, look.Path, look.Root, err)
		}
		if pending != nil {
			scans = append(scans, pending)
		}
	}
	if err := runScans(ctx, scans); err != nil {
		return nil, err
	}
	prints := make([]string, len(looks))
	for i, sum := range sums {
		prints[i] = fmt.Sprintf("%.16x", sum.Sum(nil))
	}
	return prints, ctx.Err()
}
