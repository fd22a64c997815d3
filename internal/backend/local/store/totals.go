package store

import (
	"context"
	"database/sql"
	"fmt"
	"math"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/db"
)

// Totals sums up an invocation's latest runs.
type Totals struct {
	Counts       map[model.Status]int
	Usage        usage.Usage
	Unintegrated int
}

// Snapshot returns an invocation's totals and its running runs, as of one instant. It
// takes the same time however many runs there are.
func (s *Store) Snapshot(ctx context.Context, invocation int64) (Totals, []model.Run, error) {
	tx, err := s.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return Totals{}, nil, fmt.Errorf("read the queue: %w", err)
	}
	defer func() { _ = tx.Rollback() }()
	reading := s.within(ctx, tx)
	totals, err := reading.totals(invocation)
	if err != nil {
		return totals, nil, err
	}
	running, err := reading.runs(selectRuns+`WHERE latest AND status = 'running' AND ?1 IN (-1, shift)`, invocation)
	return totals, running, err
}

func (q querier) totals(invocation int64) (Totals, error) {
	totals := Totals{Counts: map[model.Status]int{}}
	add := func(row db.Row) error {
		var status model.Status
		var runs int
		var used usage.Usage
		err := row.Scan(&status, &runs, &used.KnownUSD, &used.InputTokens, &used.OutputTokens, &used.CacheReadTokens,
			&used.CacheWriteTokens, &used.CostUnknown, &used.TokensUnknown, &used.Notional, &used.Reused, &used.SavedUSD,
			&used.EstimatedUSD, &used.EstimatedTokens, &used.Overage)
		if err != nil {
			return err
		}
		totals.Counts[status] += runs
		totals.Usage = totals.Usage.Add(used)
		return nil
	}
	err := q.each(add, `SELECT status, runs, usd, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
		cost_unknown > 0, tokens_unknown > 0, notional > 0, reused, saved_usd,
		estimated_usd, estimated_tokens, overage > 0
		FROM totals WHERE runs > 0 AND ?1 IN (-1, shift)`, invocation)
	if err != nil {
		return totals, err
	}
	// Adding and subtracting leaves a rounding error in a floating-point sum.
	totals.Usage.KnownUSD = math.Abs(math.Round(totals.Usage.KnownUSD*1e9) / 1e9)
	totals.Usage.SavedUSD = math.Abs(math.Round(totals.Usage.SavedUSD*1e9) / 1e9)
	totals.Usage.EstimatedUSD = math.Abs(math.Round(totals.Usage.EstimatedUSD*1e9) / 1e9)
	err = q.scalar(`SELECT count(*) FROM runs INDEXED BY runs_unintegrated
		WHERE `+unintegrated+`AND latest AND ?1 IN (-1, shift)`, []any{invocation}, &totals.Unintegrated)
	return totals, err
}

// InAttention counts the targets that need attention.
func (s *Store) InAttention(ctx context.Context) (int, error) {
	var count int
	err := s.read(ctx).scalar(`SELECT count(*) FROM runs WHERE latest AND status = 'attention'`, nil, &count)
	return count, err
}
