package model

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// MethodFiles describes, by digests, the files of a method that its workers can see. The method's name
// is no part of it.
type MethodFiles struct {
	// Startup covers the files that an agent's CLI loads by itself.
	Startup string `json:"startup,omitempty"`
	// Own has the files in the method's folder, by their paths in it, less Starlark.
	Own map[string]string `json:"own,omitempty"`
	// Requested are those of Own that reach a worker only through its request: prompts and schemas.
	Requested []string `json:"requested,omitempty"`
	// Rest covers all others: what is included, programs and context.
	Rest string `json:"rest,omitempty"`
	// StartWorkers says that a worker's program, or its options, may come from these files.
	StartWorkers bool `json:"start_workers,omitempty"`
}

// Known is false for a method that an older drover recorded.
func (f MethodFiles) Known() bool { return f.Rest != "" }

// Given returns the files as they are to a worker that is told text: it may open any that text names,
// or whose folder it names.
func (f MethodFiles) Given(text string) MethodFiles {
	named := func(name string) bool {
		folder, _ := path.Split(name)
		return strings.Contains(text, name) || folder != "" && strings.Contains(text, folder)
	}
	f.Requested = slices.DeleteFunc(slices.Clone(f.Requested), named)
	return f
}

// Identical reports whether no file differs, not even a prompt or a schema.
func (f MethodFiles) Identical(other MethodFiles) bool {
	return f.Rest == other.Rest && maps.Equal(f.Own, other.Own)
}

// LookAlike reports whether the files differ in prompts and schemas at most.
func (f MethodFiles) LookAlike(other MethodFiles) bool {
	requested := slices.Concat(f.Requested, other.Requested)
	visible := func(own map[string]string) map[string]string {
		own = maps.Clone(own)
		for _, name := range requested {
			delete(own, name)
		}
		return own
	}
	return f.Rest == other.Rest && maps.Equal(visible(f.Own), visible(other.Own))
}
