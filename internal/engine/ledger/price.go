package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

// priceWindow is about how many launches it takes for a price to follow a change.
const priceWindow = 10

// Worker says whose launches cost alike.
type Worker struct {
	Profile model.Profile
	Role    string
}

func (w Worker) key() string {
	return fmt.Sprintf("%s %s %s", w.Profile.Name, w.Profile.Settings.Harness, w.Profile.Settings.Model)
}

// Learn takes in what one of a worker's launches used.
func (l *Ledger) Learn(ctx context.Context, w Worker, used usage.Usage) error {
	return l.putPrice(ctx, used, `INSERT INTO prices VALUES (?1, '', ?2, 1, ?3), (?1, ?4, ?2, 1, ?3)
		ON CONFLICT DO UPDATE SET samples = samples + 1, mean = mean + (?3 - mean) / min(samples + 1, ?5)`,
		w, w.Role, priceWindow)
}

// Assume gives a method's profiles a price for a launch, until they have one of their own.
func (l *Ledger) Assume(ctx context.Context, m model.Method, used usage.Usage) error {
	const statement = `INSERT INTO prices VALUES (?1, '', ?2, 0, ?3)
		ON CONFLICT DO UPDATE SET mean = ?3 WHERE samples = 0`
	for _, profile := range m.Profiles() {
		if err := l.putPrice(ctx, used, statement, Worker{Profile: profile}); err != nil {
			return err
		}
	}
	return nil
}

// putPrice runs a statement for each kind of which anything is known, with the worker, the kind, the amount and more.
func (l *Ledger) putPrice(ctx context.Context, used usage.Usage, statement string, w Worker, more ...any) error {
	if used.CostUnknown && used.TokensUnknown && SpendingOf(used) == (Spending{}) {
		return nil
	}
	return l.caps.write(ctx, "store price", func(ctx context.Context, tx *sql.Tx) error {
		for _, kind := range Totals {
			amount, whole := kind.Of(used)
			if !whole && amount == 0 {
				continue
			}
			args := append([]any{w.key(), kind, amount}, more...)
			if err := exec(ctx, tx, "store the price of a launch", statement, args...); err != nil {
				return err
			}
		}
		return nil
	})
}

// price is what a worker's launch is expected to use: as those of its role did, or else those of its profile.
func (l *Ledger) price(ctx context.Context, w Worker, kind Kind) (mean float64, known bool, err error) {
	err = l.caps.read(ctx, func(database *sql.DB) error {
		row := database.QueryRowContext(ctx, `SELECT mean FROM prices
			WHERE profile = ? AND role IN (?, '') AND kind = ? ORDER BY role DESC`, w.key(), w.Role, kind)
		err := row.Scan(&mean)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read the price of a launch: %w", err)
		}
		known = true
		return nil
	})
	return mean, known, err
}

// Estimate fills in what a launch has left wholly unreported and one of the caps counts: cost from its
// tokens, if it has any, and else the worker's price. counted is false if there was nothing to go by.
func (l *Ledger) Estimate(
	ctx context.Context, caps model.Terms, w Worker, used usage.Usage,
) (_ usage.Usage, counted bool, _ error) {
	usd, priced, costErr := l.price(ctx, w, Cost)
	tokens, tallied, tokensErr := l.price(ctx, w, Tokens)
	counted = true
	if caps.MaxTokens > 0 && used.TokensUnknown && SpendingOf(used).Tokens == 0 {
		used.EstimatedTokens = int64(math.Ceil(tokens))
		counted = tallied
	}
	if caps.CapsCost() && used.CostUnknown && SpendingOf(used).USD == 0 {
		used.EstimatedUSD = usd
		if tokens > 0 && used.KnownTokens() > 0 {
			used.EstimatedUSD = usd / tokens * float64(used.KnownTokens())
		}
		counted = counted && priced
	}
	return used, counted, errors.Join(costErr, tokensErr)
}
