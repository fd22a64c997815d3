package workflow

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// targetValue is a Target in Starlark. It is immutable, and notices which of
// the attributes that could make a result stale are read.
type targetValue struct {
	target                   Target
	readParams, readPrevious atomic.Bool
}

// newTarget withholds a result by another version of the method or another profile. A workflow
// that never asks for the reason would take any result for its own, so it is shown none.
func (p *Program) newTarget(target Target) *targetValue {
	last := target.Previous
	if last != nil && last.Reason.OtherAuthor() {
		target.Previous = nil
		if p.facts.reason {
			target.Previous = &Previous{Revision: last.Revision, Reason: last.Reason}
		}
	}
	return &targetValue{target: target}
}

func (t *targetValue) String() string        { return fmt.Sprintf("target(%q)", t.target.Identity) }
func (t *targetValue) Type() string          { return "target" }
func (t *targetValue) Freeze()               {}
func (t *targetValue) Truth() starlark.Bool  { return true }
func (t *targetValue) Hash() (uint32, error) { return 0, errors.New("unhashable type: target") }

func (t *targetValue) AttrNames() []string {
	return []string{"changes", "gaps", "identity", "kind", "name", "params", "previous", "revision", "started"}
}

func (t *targetValue) Attr(name string) (starlark.Value, error) {
	value := t.attribute(name)
	if value != nil {
		value.Freeze()
	}
	return value, nil
}

func (t *targetValue) attribute(name string) starlark.Value {
	switch name {
	case "identity":
		return starlark.String(t.target.Identity)
	case "name":
		return starlark.String(t.target.Name)
	case "kind":
		return starlark.String(t.target.Kind)
	case "revision":
		return starlark.String(t.target.Revision)
	case "started":
		return starlark.String(t.target.Started.UTC().Format(time.RFC3339))
	case "gaps":
		return toList(t.target.Gaps)
	case "changes":
		if t.target.Changes == nil {
			return starlark.None
		}
		return starlarkstruct.FromStringDict(starlark.String("changes"), starlark.StringDict{
			"paths":     toList(t.target.Changes.Paths),
			"diff":      starlark.String(t.target.Changes.Diff),
			"truncated": starlark.Bool(t.target.Changes.Truncated),
		})
	case "params":
		t.readParams.Store(true)
		return toDict(t.target.Params)
	case "previous":
		t.readPrevious.Store(true)
		if t.target.Previous == nil {
			return starlark.None
		}
		return starlarkstruct.FromStringDict(starlark.String("previous"), starlark.StringDict{
			"revision": starlark.String(t.target.Previous.Revision),
			"reason":   starlark.String(t.target.Previous.Reason),
			"files":    toDict(t.target.Previous.Files),
		})
	}
	return nil
}

func toList(texts []string) *starlark.List {
	values := make([]starlark.Value, len(texts))
	for i, text := range texts {
		values[i] = starlark.String(text)
	}
	return starlark.NewList(values)
}
