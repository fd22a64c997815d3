package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"iter"
	"math"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/db"
)

// AnyInvocation selects the latest runs of all shifts.
const AnyInvocation int64 = -1

// ByID returns a run.
func (s *Store) ByID(ctx context.Context, id string) (model.Run, bool, error) {
	return s.read(ctx).byID(id)
}

func (s session) byID(id string) (model.Run, bool, error) {
	return s.run(selectRuns+`WHERE id = ?`, id)
}

// List yields a shift's latest runs in the order in which they were recorded:
// those with one of the given statuses, or all.
func (s *Store) List(ctx context.Context, shift int64, only ...model.Status) iter.Seq2[model.Run, error] {
	const ofShift = `AND ?1 IN (-1, shift) ORDER BY seq`
	switch len(only) {
	case 0:
		return s.read(ctx).stream(selectRuns+`NOT INDEXED WHERE latest `+ofShift, shift)
	case 1:
		return s.read(ctx).stream(selectRuns+`WHERE latest AND status = ?2 `+ofShift, shift, only[0])
	}
	statuses, _ := json.Marshal(only)
	return s.read(ctx).stream(selectRuns+`INDEXED BY runs_by_status
		WHERE latest AND status IN (SELECT value FROM json_each(?2)) `+ofShift, shift, string(statuses))
}

// WithEvidence yields every run, superseded ones too, that may have a folder.
func (s *Store) WithEvidence(ctx context.Context) iter.Seq2[model.Run, error] {
	return s.read(ctx).stream(selectRuns + `WHERE entry > 0 AND origin = '' AND status <> 'current' ORDER BY seq`)
}

// History returns the superseded runs of a target under a method, newest first.
func (s *Store) History(ctx context.Context, identity, method string) ([]model.Run, error) {
	return s.read(ctx).runs(selectRuns+`WHERE NOT latest AND identity = ? AND method = ? ORDER BY seq DESC`, identity, method)
}

// Named returns an identity's latest run under each method, newest first.
func (s *Store) Named(ctx context.Context, identity string) ([]model.Run, error) {
	return s.read(ctx).runs(selectRuns+`INDEXED BY runs_latest WHERE latest AND identity = ? ORDER BY seq DESC`, identity)
}

// Resembling returns the identities, or those of the names, that contain part in
// any case: at most limit, those that end in it first.
func (s *Store) Resembling(ctx context.Context, part string, limit int) (identities []string, err error) {
	err = s.read(ctx).each(func(row db.Row) error {
		var identity string
		err := row.Scan(&identity)
		identities = append(identities, identity)
		return err
	}, `SELECT identity FROM runs WHERE latest AND instr(lower(target), lower(?1))
			AND (instr(lower(identity), lower(?1)) OR lower(target ->> 'name') = lower(?1))
		GROUP BY identity ORDER BY substr(identity, -length(?1) - 1) <> '/' || ?1, identity LIMIT ?2`, part, limit)
	return identities, err
}

// Totals sums up a shift's latest runs.
type Totals struct {
	Counts       map[model.Status]int
	Usage        usage.Usage
	Unintegrated int
}

// Snapshot returns a shift's totals and its running runs, as of one instant. It
// takes the same time however many runs there are.
func (s *Store) Snapshot(ctx context.Context, shift int64) (Totals, []model.Run, error) {
	tx, err := s.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return Totals{}, nil, err
	}
	defer func() { _ = tx.Rollback() }()
	reading := session{store: s, ctx: ctx, tx: tx, bound: map[string]*sql.Stmt{}}
	totals, err := reading.totals(shift)
	if err != nil {
		return totals, nil, err
	}
	running, err := reading.runs(selectRuns+`WHERE latest AND status = 'running' AND ?1 IN (-1, shift)`, shift)
	return totals, running, err
}

func (s session) totals(shift int64) (Totals, error) {
	totals := Totals{Counts: map[model.Status]int{}}
	err := s.each(func(row db.Row) error {
		var status model.Status
		var runs int
		var used usage.Usage
		err := row.Scan(&status, &runs, &used.KnownUSD, &used.InputTokens, &used.OutputTokens, &used.CacheReadTokens,
			&used.CacheWriteTokens, &used.CostUnknown, &used.TokensUnknown, &used.Notional)
		totals.Counts[status] += runs
		totals.Usage = totals.Usage.Add(used)
		return err
	}, `SELECT status, runs, usd, input_tokens, output_tokens, cache_read_tokens, cache_write_tokens,
		cost_unknown > 0, tokens_unknown > 0, notional > 0 FROM totals WHERE runs > 0 AND ?1 IN (-1, shift)`, shift)
	if err != nil {
		return totals, err
	}
	// Adding and taking away leaves dust in a floating-point sum.
	totals.Usage.KnownUSD = math.Abs(math.Round(totals.Usage.KnownUSD*1e9) / 1e9)
	err = s.scalar(`SELECT count(*) FROM runs INDEXED BY runs_unintegrated WHERE `+unintegrated+`AND latest AND ?1 IN (-1, shift)`,
		[]any{shift}, &totals.Unintegrated)
	return totals, err
}

// InAttention counts the targets that are.
func (s *Store) InAttention(ctx context.Context) (n int, err error) {
	err = s.read(ctx).scalar(`SELECT count(*) FROM runs WHERE latest AND status = 'attention'`, nil, &n)
	return n, err
}

// Plans returns the plans of a shift's unfinished runs.
func (tx *Tx) Plans(shift int64) (plans []*model.Plan, err error) {
	err = tx.each(func(row db.Row) error {
		var id int64
		if err := row.Scan(&id); err != nil {
			return err
		}
		plan, err := tx.plan(id)
		plans = append(plans, plan)
		return err
	}, `SELECT DISTINCT plan FROM runs WHERE latest AND status IN ('pending', 'running') AND shift = ?`, shift)
	return plans, err
}

// LocalCompletions yields a method's runs that completed locally, oldest first.
func (s *Store) LocalCompletions(ctx context.Context, method string) iter.Seq2[model.Run, error] {
	return s.read(ctx).stream(selectRuns+`WHERE status = 'local' AND method = ? ORDER BY seq`, method)
}
