package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// Each launch under a cap sets aside what it is expected to use, in a file that its driver keeps locked.
// Another starts only while something is left beside those, so only the last one can pass the cap.

// reservedRecheck paces the look of a launch that waits for others to be charged.
const reservedRecheck = 200 * time.Millisecond

// unknownPrice is set aside by a launch of which nothing is known, so that the others wait to learn from it.
const unknownPrice = 1e30

// Spender is a launch that is to be held to its caps.
type Spender struct {
	Account, Run, Launch string
	Worker               Worker
}

// setAside is the content of a reservation's file.
type setAside struct {
	Binding Binding        `json:"binding"`
	Run     string         `json:"run"`
	Amounts [kinds]float64 `json:"amounts"`
}

// Reservation is a launch's share of its caps, until it is charged.
type Reservation struct {
	// Left is what the caps leave for this launch beside the others at work. A zero field is no bound.
	Left Spending

	lock *lease.Lease
	once sync.Once
}

// Release may be called twice, and on nil.
func (r *Reservation) Release() {
	if r == nil || r.lock == nil {
		return
	}
	r.once.Do(func() {
		// A file that stays counts for nothing once it is unlocked.
		_ = os.Remove(r.lock.File().Name())
		r.lock.Release()
	})
}

// Reserve waits until the caps leave something for a launch, or returns the *model.Halt of one that is reached.
func (l *Ledger) Reserve(ctx context.Context, s Spender) (*Reservation, error) {
	for {
		reservation, err := l.reserve(ctx, s, false)
		if reservation != nil || err != nil {
			return reservation, err
		}
		select {
		case <-time.After(reservedRecheck):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// ReserveStarted is Reserve for a launch that an earlier driver started, and that nothing can bar any more.
func (l *Ledger) ReserveStarted(ctx context.Context, s Spender) (*Reservation, error) {
	return l.reserve(ctx, s, true)
}

// reserve returns nil if the launch must wait.
func (l *Ledger) reserve(ctx context.Context, s Spender, started bool) (*Reservation, error) {
	binding, err := l.resolve(ctx, s.Account)
	if err != nil {
		return nil, err
	}
	if caps, err := l.Tightest(ctx, binding); err != nil || !caps.Capped() {
		return &Reservation{}, err
	}
	dir := filepath.Join(l.dir, "reserved")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the folder of reservations: %w", err)
	}
	turn, err := lease.Wait(ctx, dir+".lock")
	if err != nil {
		return nil, err
	}
	defer turn.Release()
	own := setAside{Binding: binding, Run: s.Run}
	// This comes first: a launch is charged before it is released, so none is missed.
	others, err := own.sharedWith(dir)
	if err != nil {
		return nil, err
	}
	caps, err := l.capsOf(ctx, binding, s.Run)
	if err != nil {
		return nil, err
	}
	if halt := exhausted(caps); halt != nil && !started {
		return nil, halt
	}
	left := [kinds]float64{}
	for kind, c := range caps {
		left[kind] = math.Inf(1)
		if c.Amount > 0 {
			left[kind] = c.Left() - others[kind]
		}
		if left[kind] <= Tolerance && !started {
			return nil, nil
		}
	}
	own.Amounts, err = l.expect(ctx, s.Worker)
	if err != nil {
		return nil, err
	}
	lock, err := own.write(filepath.Join(dir, s.Launch))
	return &Reservation{Left: allowance(left), lock: lock}, err
}

func allowance(left [kinds]float64) (bounds Spending) {
	if usd := min(left[Cost], left[CostPerTarget]); !math.IsInf(usd, 1) {
		bounds.USD = usd
	}
	if !math.IsInf(left[Tokens], 1) {
		bounds.Tokens = int64(math.Ceil(left[Tokens]))
	}
	return bounds
}

func (l *Ledger) expect(ctx context.Context, w Worker) (amounts [kinds]float64, _ error) {
	for _, kind := range Totals {
		price, known, err := l.price(ctx, w, kind)
		if err != nil {
			return amounts, err
		}
		if !known {
			price = unknownPrice
		}
		amounts[kind] = price
	}
	amounts[CostPerTarget] = amounts[Cost]
	return amounts, nil
}

// sharedWith adds up what living launches have set aside from the same caps.
func (s setAside) sharedWith(dir string) (sum [kinds]float64, _ error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return sum, fmt.Errorf("list the reservations: %w", err)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !lease.Held(path) {
			_ = os.Remove(path) // its driver was killed
			continue
		}
		other, _, err := durable.ReadJSON[setAside](path)
		if err != nil {
			return sum, fmt.Errorf("read a reservation: %w", err)
		}
		for _, kind := range Totals {
			if other.Binding[kind] == s.Binding[kind] {
				sum[kind] += other.Amounts[kind]
			}
		}
		if other.Run == s.Run {
			sum[CostPerTarget] += other.Amounts[CostPerTarget]
		}
	}
	return sum, nil
}

func (s setAside) write(path string) (*lease.Lease, error) {
	text, err := json.Marshal(s)
	if err != nil {
		return nil, fmt.Errorf("encode a reservation: %w", err)
	}
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return nil, fmt.Errorf("set aside the cost of a launch: %w", err)
	}
	return lease.Try(path)
}
