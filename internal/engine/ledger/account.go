package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/db"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// QueueAccount is the account of all analyses. A session outside an analysis
// has an account of its own, named after it.
const QueueAccount = "queue"

// Account is an invocation's terms and what has been spent under them.
type Account struct {
	model.Terms
	SpentUSD    float64
	SpentTokens int64
}

// Exhausted returns the halt for a cap that has been reached, or nil.
func (a Account) Exhausted() *model.Halt {
	// Sums of cents fall slightly short in floating point.
	const tolerance = 1e-9
	switch {
	case a.MaxCost > 0 && a.SpentUSD >= a.MaxCost-tolerance:
		return model.Haltf(model.Budget, "the cost cap of %s is reached (%s spent)",
			usage.Dollars(a.MaxCost), usage.Dollars(a.SpentUSD))
	case a.MaxTokens > 0 && a.SpentTokens >= a.MaxTokens:
		return model.Haltf(model.Budget, "the cap of %d tokens is reached (%d used)", a.MaxTokens, a.SpentTokens)
	}
	return nil
}

// Begin starts a new invocation on the account: new terms, nothing spent.
func (l *Ledger) Begin(ctx context.Context, account string, terms model.Terms) error {
	return l.Set(ctx, account, Account{Terms: terms})
}

// Set replaces an account.
func (l *Ledger) Set(ctx context.Context, name string, account Account) error {
	if account == (Account{}) && !durable.Exists(l.path()) {
		return nil
	}
	return l.write(ctx, "set account", func(ctx context.Context, tx *sql.Tx) error {
		return exec(ctx, tx, "store account "+name,
			`INSERT OR REPLACE INTO accounts VALUES (?, ?, ?, ?, ?, ?, ?)`, name, account.MaxCost,
			account.MaxCostPerRun, account.MaxTokens, nanos(account.WaitUntil), account.SpentUSD, account.SpentTokens)
	})
}

// StopWaiting makes the account's held launches give up, now and from now on.
func (l *Ledger) StopWaiting(ctx context.Context, account string) error {
	return l.write(ctx, "stop waiting", func(ctx context.Context, tx *sql.Tx) error {
		return exec(ctx, tx, "end the waiting of account "+account,
			`INSERT INTO accounts (name, wait_until) VALUES (?, 1)
			ON CONFLICT DO UPDATE SET wait_until = 1`, account)
	})
}

// Account reads an account; one that was never used is empty.
func (l *Ledger) Account(ctx context.Context, name string) (account Account, err error) {
	err = l.read(ctx, func(database *sql.DB) error {
		var waitUntil int64
		row := database.QueryRowContext(ctx, `
			SELECT max_usd, max_run_usd, max_tokens, wait_until, spent_usd, spent_tokens
			FROM accounts WHERE name = ?`, name)
		err := row.Scan(&account.MaxCost, &account.MaxCostPerRun, &account.MaxTokens,
			&waitUntil, &account.SpentUSD, &account.SpentTokens)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read account %s: %w", name, err)
		}
		if waitUntil != 0 {
			account.WaitUntil = time.Unix(0, waitUntil)
		}
		return nil
	})
	return account, err
}

// Charge books a launch's usage, once however often it is called.
func (l *Ledger) Charge(ctx context.Context, account, run, launch string, used usage.Usage) error {
	if used.KnownUSD == 0 && used.KnownTokens() == 0 {
		return nil
	}
	return l.write(ctx, "charge", func(ctx context.Context, tx *sql.Tx) error {
		first, err := db.Changed(tx.ExecContext(ctx, `INSERT OR IGNORE INTO charges VALUES (?, ?, ?, ?)`,
			run, launch, used.KnownUSD, used.KnownTokens()))
		if err != nil {
			return fmt.Errorf("charge launch %s: %w", launch, err)
		}
		slog.Debug("charging a launch", "launch", launch, "usd", used.KnownUSD, "repeated", !first)
		if !first {
			return nil
		}
		return exec(ctx, tx, "add to the spending of account "+account,
			`INSERT INTO accounts (name, spent_usd, spent_tokens) VALUES (?1, ?2, ?3)
			ON CONFLICT DO UPDATE SET spent_usd = spent_usd + ?2, spent_tokens = spent_tokens + ?3`,
			account, used.KnownUSD, used.KnownTokens())
	})
}

// Afford returns an *model.Halt if a cap bars the run's next launch.
func (l *Ledger) Afford(ctx context.Context, name, run string) error {
	account, err := l.Account(ctx, name)
	if err != nil {
		return err
	}
	if halt := account.Exhausted(); halt != nil {
		return halt
	}
	if account.MaxCostPerRun == 0 {
		return nil
	}
	return l.read(ctx, func(database *sql.DB) error {
		own := Account{Terms: model.Terms{MaxCost: account.MaxCostPerRun}}
		row := database.QueryRowContext(ctx, `SELECT total(usd) FROM charges WHERE run = ?`, run)
		if err := row.Scan(&own.SpentUSD); err != nil {
			return fmt.Errorf("add up the charges of run %s: %w", run, err)
		}
		if halt := own.Exhausted(); halt != nil {
			return model.Haltf(model.TargetBudget, "for this target, %s", halt.Reason)
		}
		return nil
	})
}

func nanos(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixNano()
}
