package workflow

import (
	"fmt"
	"iter"

	"go.starlark.net/starlark"
)

// freezer makes values immutable, so that goroutines can share them.
//
// The library's Freeze follows a nested function that calls itself until the
// Go stack overflows, which ends the process. So functions are walked here,
// and a collection is handed to the library only if it holds no such function.
type freezer struct {
	frozen map[starlark.Value]bool
	// open maps the functions and collections being searched to true, and those found safe to false.
	open map[starlark.Value]bool
}

func newFreezer() *freezer {
	return &freezer{frozen: map[starlark.Value]bool{}, open: map[starlark.Value]bool{}}
}

func (f *freezer) freeze(value starlark.Value) error {
	switch value.(type) {
	case *starlark.List, *starlark.Dict, *starlark.Set:
		if fn := f.recursive(value); fn != nil {
			return fmt.Errorf("the nested function %s calls itself and is kept in a shared %s; define it at the top level",
				fn.Name(), value.Type())
		}
		value.Freeze()
		return nil
	case *starlark.Function:
		if f.frozen[value] {
			return nil
		}
		f.frozen[value] = true
	}
	for part := range parts(value) {
		if err := f.freeze(part); err != nil {
			return err
		}
	}
	return nil
}

// recursive returns a function within value that refers to itself, or nil.
func (f *freezer) recursive(value starlark.Value) *starlark.Function {
	switch value.(type) {
	case *starlark.Function, *starlark.List, *starlark.Dict, *starlark.Set:
		if open, seen := f.open[value]; seen {
			if fn, ok := value.(*starlark.Function); ok && open {
				return fn
			}
			return nil
		}
		f.open[value] = true
		defer func() { f.open[value] = false }()
	}
	for part := range parts(value) {
		if fn := f.recursive(part); fn != nil {
			return fn
		}
	}
	return nil
}

// parts are the values that value refers to. A function's globals are not
// among them: those were frozen when its file was loaded.
func parts(value starlark.Value) iter.Seq[starlark.Value] {
	var all starlark.Tuple
	switch value := value.(type) {
	case starlark.Tuple, *starlark.List, *starlark.Set:
		return starlark.Elements(value.(starlark.Iterable))
	case *starlark.Dict:
		for _, item := range value.Items() {
			all = append(all, item...)
		}
	case *starlark.Builtin:
		all = append(all, value.Receiver())
	case *starlark.Function:
		for i := range value.NumParams() {
			all = append(all, value.ParamDefault(i))
		}
		for i := range value.NumFreeVars() {
			_, captured := value.FreeVar(i)
			all = append(all, captured)
		}
	}
	return all.Elements()
}
