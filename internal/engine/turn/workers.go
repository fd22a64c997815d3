package turn

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
)

// Workers bounds how many launches work at once.
type Workers struct {
	limit   int
	changed func()

	mu      sync.Mutex
	working map[launch.Launch]string // to role
	// freed is closed, and replaced, whenever a slot becomes free.
	freed chan struct{}
}

// NewWorkers returns a bound of limit workers that counts the living launches
// under root, which a killed driver left. changed, if not nil, is called
// whenever a worker comes or goes.
func NewWorkers(limit int, scope launch.Scope, root string, changed func()) (*Workers, error) {
	if changed == nil {
		changed = func() {}
	}
	w := &Workers{limit: limit, changed: changed, working: map[launch.Launch]string{}, freed: make(chan struct{})}
	if !scope.Busy() {
		return w, nil
	}
	traces, err := Traces(root)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, trace := range traces {
		if trace.State == launch.Alive {
			w.working[trace.Launch] = trace.Reservation.Role
			go w.releaseWhenEnded(trace.Launch)
		}
	}
	return w, err
}

func (w *Workers) releaseWhenEnded(l launch.Launch) {
	_ = l.Await(context.Background()) // the read below tells
	// If it is alive again, it had never started, and has now acquired a slot of its own.
	if record, err := l.Read(); err != nil || record.State != launch.Alive {
		w.release(l)
	}
}

// Roles lists what the workers at work are doing.
func (w *Workers) Roles() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Sorted(maps.Values(w.working))
}

// noteHeld says in a worker's role whether it waits for its provider.
func (w *Workers) noteHeld(l launch.Launch, held bool) {
	w.mu.Lock()
	was, has := w.working[l]
	role := strings.TrimSuffix(was, model.HeldRole)
	if held {
		role += model.HeldRole
	}
	if has {
		w.working[l] = role
	}
	w.mu.Unlock()
	if has && role != was {
		w.changed()
	}
}

func (w *Workers) acquire(ctx context.Context, l launch.Launch, role string) error {
	for {
		w.mu.Lock()
		_, has := w.working[l]
		has = has || len(w.working) < w.limit
		if has {
			w.working[l] = role
		}
		freed := w.freed
		w.mu.Unlock()
		if has {
			w.changed()
			return nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (w *Workers) release(l launch.Launch) {
	w.mu.Lock()
	delete(w.working, l)
	close(w.freed)
	w.freed = make(chan struct{})
	w.mu.Unlock()
	w.changed()
}
