package workflow

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"go.starlark.net/starlark"
)

const (
	// maxHelpers bounds the goroutines of all the parallels of one evaluation.
	maxHelpers  = 256
	maxBranches = 10_000
)

func (s *scope) parallel(unpack arguments) (starlark.Value, error) {
	var functions starlark.Iterable
	if err := unpack("functions", &functions); err != nil {
		return nil, err
	}
	if n := starlark.Len(functions); n > maxBranches {
		return nil, fmt.Errorf("%d functions are more than the limit of %d; give each a share of the work", n, maxBranches)
	}
	var branches []starlark.Callable
	f := newFreezer()
	for value := range starlark.Elements(functions) {
		branch, ok := value.(starlark.Callable)
		if !ok {
			return nil, fmt.Errorf("got a %s where a function belongs; write `lambda: ask(...)`", value.Type())
		}
		if fn, ok := branch.(*starlark.Function); ok && !accepts(fn, 0) {
			return nil, fmt.Errorf("%s needs arguments; write `lambda: %[1]s(...)`", fn.Name())
		}
		if err := f.freeze(branch); err != nil {
			return nil, err
		}
		branches = append(branches, branch)
	}
	// Branches that never get to run must be paid for too, or nested parallels could multiply for ever.
	spent := s.operations.Add(int64(len(branches)) * instalment)
	if spent > maxOperations {
		return nil, fmt.Errorf("step limit: more than %d Starlark operations; end the loop or recursion", maxOperations)
	}
	values := make([]starlark.Value, len(branches))
	err := s.next(func(place Place) error {
		failures := make([]error, len(branches))
		s.each(len(branches), func(i int) {
			values[i], failures[i] = s.call(s.ctx, place.numbered(i), branches[i])
		})
		return errors.Join(failures...)
	})
	if err != nil {
		return nil, err
	}
	return starlark.NewList(values), nil
}

// each calls do for 0 to n-1, with as many helpers as can be had. The caller
// works too and never waits for a helper's token, so nesting cannot deadlock.
func (e *evaluation) each(n int, do func(int)) {
	var (
		taken   atomic.Int64
		helpers sync.WaitGroup
		work    func()
	)
	work = func() {
		for {
			i := int(taken.Add(1)) - 1
			if i >= n {
				return
			}
			if i < n-1 {
				select {
				case e.helpers <- struct{}{}:
					helpers.Go(func() {
						work()
						<-e.helpers
					})
				default:
				}
			}
			do(i)
		}
	}
	work()
	helpers.Wait()
}
