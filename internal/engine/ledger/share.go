package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// This file lets a fleet's worker keep its host's ledger in step with the other hosts'.

// Spending is an amount of dollars and tokens.
type Spending struct {
	USD    float64 `json:"usd,omitempty"`
	Tokens int64   `json:"tokens,omitempty"`
}

// Plus returns the sum.
func (s Spending) Plus(other Spending) Spending {
	return Spending{s.USD + other.USD, s.Tokens + other.Tokens}
}

// Minus returns the difference.
func (s Spending) Minus(other Spending) Spending {
	return Spending{s.USD - other.USD, s.Tokens - other.Tokens}
}

// Charged is all that has ever been booked here.
func (l *Ledger) Charged(ctx context.Context) (total Spending, err error) {
	err = l.read(ctx, func(database *sql.DB) error {
		row := database.QueryRowContext(ctx, `SELECT total(usd), coalesce(sum(tokens), 0) FROM charges`)
		if err := row.Scan(&total.USD, &total.Tokens); err != nil {
			return fmt.Errorf("add up the charges: %w", err)
		}
		return nil
	})
	return total, err
}

// Share gives an account terms, and Charged plus offset as its spending. Unlike
// Set it cannot overwrite a charge that is made meanwhile.
func (l *Ledger) Share(ctx context.Context, name string, terms model.Terms, offset Spending) error {
	return l.write(ctx, "share account", func(ctx context.Context, tx *sql.Tx) error {
		return exec(ctx, tx, "store the fleet's spending in account "+name,
			`INSERT OR REPLACE INTO accounts
			SELECT ?, ?, ?, ?, ?, total(usd) + ?, coalesce(sum(tokens), 0) + ? FROM charges`,
			name, terms.MaxCost, terms.MaxCostPerRun, terms.MaxTokens, nanos(terms.WaitUntil), offset.USD, offset.Tokens)
	})
}

// Same reports whether two holds, either of which may be zero, have the same times.
func (h Hold) Same(other Hold) bool {
	return h.Renewed.Equal(other.Renewed) && h.Until.Equal(other.Until)
}

// SwapHold replaces a profile's hold, unless a launch has changed it since it
// was old. The zero Hold stands for none.
func (l *Ledger) SwapHold(ctx context.Context, profile string, old, next Hold) (swapped bool, err error) {
	err = l.write(ctx, "swap hold", func(ctx context.Context, tx *sql.Tx) error {
		holds, err := readHolds(ctx, tx)
		if err != nil {
			return err
		}
		present, _ := find(holds, profile)
		swapped = present.Same(old)
		if !swapped {
			return nil
		}
		if next.Profile != "" {
			return writeHold(ctx, tx, next)
		}
		return exec(ctx, tx, "remove the hold on profile "+profile,
			`DELETE FROM holds WHERE profile = ?`, profile)
	})
	return swapped && err == nil, err
}

// BarProbes keeps this ledger's launches from probing a profile until the lease
// is released. It returns lease.ErrHeld while one of them is probing.
func (l *Ledger) BarProbes(profile string) (*lease.Lease, error) {
	if err := os.MkdirAll(l.lineDir(profile), 0o700); err != nil {
		return nil, fmt.Errorf("bar the probes of profile %s: %w", profile, err)
	}
	return lease.Try(l.probePath(profile))
}

// Probing reports whether the right to probe a profile is taken, by a launch or by BarProbes.
func (l *Ledger) Probing(profile string) bool { return lease.Held(l.probePath(profile)) }

// Waiting reports whether any launch waits for a profile's hold to end.
func (l *Ledger) Waiting(profile string) bool {
	entries, _ := os.ReadDir(l.lineDir(profile))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return lease.Held(filepath.Join(l.lineDir(profile), entry.Name()))
	})
}
