package local

import (
	"context"

	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

// mean averages what whole runs used, leaving out what is unknown.
type mean struct {
	USD     float64 `json:"USD"`
	Tokens  int64   `json:"Tokens"`
	Priced  int64   `json:"Priced"`
	Tallied int64   `json:"Tallied"`
}

func (m *mean) add(used usage.Usage) {
	if !used.CostUnknown {
		m.USD, m.Priced = m.USD+used.KnownUSD, m.Priced+1
	}
	if !used.TokensUnknown {
		m.Tokens, m.Tallied = m.Tokens+used.KnownTokens(), m.Tallied+1
	}
}

func (m *mean) usage() usage.Usage {
	return usage.Usage{
		KnownUSD: m.USD / float64(max(m.Priced, 1)), CostUnknown: m.Priced == 0,
		InputTokens: m.Tokens / max(m.Tallied, 1), TokensUnknown: m.Tallied == 0,
	}
}

// Budget gives started runs the money before new ones: under a cap, a new run
// is claimed only if something is left once each run at work has cost what a
// run usually costs.
type Budget struct {
	Usual  mean `json:"Usual"`
	seeded bool
	// SpentUSD and SpentTokens are what the claims that have ended spent in this shift.
	SpentUSD    float64 `json:"SpentUSD"`
	SpentTokens int64   `json:"SpentTokens"`
}

// Seed starts the estimate from what earlier results used.
func (b *Budget) Seed(past usage.Usage) {
	b.Usual.add(past)
	b.seeded = true
}

// Leaves reports whether the caps leave anything for a new run beside those at work.
func (b *Budget) Leaves(terms model.Terms, atWork int) bool {
	usual := b.Usual.usage()
	expected := ledger.Account{
		Terms:       terms,
		SpentUSD:    b.SpentUSD + float64(atWork)*usual.KnownUSD,
		SpentTokens: b.SpentTokens + int64(atWork)*usual.KnownTokens(),
	}
	return expected.Exhausted() == nil
}

// Note takes in a run as it was claimed and as that claim left it.
func (b *Budget) Note(claimed, ended model.Run) {
	b.SpentUSD += ended.Usage.KnownUSD - claimed.Usage.KnownUSD
	b.SpentTokens += ended.Usage.KnownTokens() - claimed.Usage.KnownTokens()
	if ended.Origin == "" && (ended.Status == model.Published || ended.Status == model.Local) {
		b.Usual.add(ended.Usage)
	}
}

// affords reports whether next may be claimed now. The halt is for a cap that is reached.
func (c *Controller) affords(ctx context.Context, next model.Run) (bool, *model.Halt, error) {
	if !capped(c.Settings.Terms) {
		return true, nil, nil
	}
	account, err := c.queue.Ledger.Account(ctx, ledger.QueueAccount)
	if halt := account.Exhausted(); err != nil || halt != nil {
		return false, halt, err
	}
	if next.Allocated || len(c.slots) == 0 {
		return true, nil, nil
	}
	if !c.budget.seeded {
		// Without earlier results the estimate comes from this shift's runs alone.
		past, _ := c.queue.meanUsage(ctx, *next.Plan)
		c.budget.Seed(past)
	}
	return c.budget.Leaves(account.Terms, len(c.slots)), nil, nil
}
