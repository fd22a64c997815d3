package queue

import (
	"context"

	"github.com/drover-cli/drover/internal/ledger"
	"github.com/drover-cli/drover/internal/outcome"
	"github.com/drover-cli/drover/internal/store"
	"github.com/drover-cli/drover/internal/usage"
)

// mean averages what whole runs used, leaving out what is unknown.
type mean struct {
	usd             float64
	tokens          int64
	priced, tallied int64
}

func (m *mean) add(used usage.Usage) {
	if !used.CostUnknown {
		m.usd, m.priced = m.usd+used.KnownUSD, m.priced+1
	}
	if !used.TokensUnknown {
		m.tokens, m.tallied = m.tokens+used.KnownTokens(), m.tallied+1
	}
}

func (m *mean) usage() usage.Usage {
	return usage.Usage{
		KnownUSD: m.usd / float64(max(m.priced, 1)), CostUnknown: m.priced == 0,
		InputTokens: m.tokens / max(m.tallied, 1), TokensUnknown: m.tallied == 0,
	}
}

// budget gives started runs the money before new ones: under a cap, a new run
// is claimed only if something is left once each run at work has cost what a
// run usually costs.
type budget struct {
	usual  mean
	seeded bool
	// spentUSD and spentTokens are what the claims that have ended spent in this shift.
	spentUSD    float64
	spentTokens int64
}

func (b *budget) note(claimed, ended store.Run) {
	b.spentUSD += ended.Usage.KnownUSD - claimed.Usage.KnownUSD
	b.spentTokens += ended.Usage.KnownTokens() - claimed.Usage.KnownTokens()
	if ended.Origin == "" && (ended.Status == outcome.Published || ended.Status == outcome.Local) {
		b.usual.add(ended.Usage)
	}
}

// affords reports whether next may be claimed now. The halt is for a cap that is reached.
func (c *Controller) affords(ctx context.Context, next store.Run) (bool, *outcome.Halt, error) {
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
		c.budget.usual.add(past)
		c.budget.seeded = true
	}
	usual := c.budget.usual.usage()
	account.SpentUSD = c.budget.spentUSD + float64(len(c.slots))*usual.KnownUSD
	account.SpentTokens = c.budget.spentTokens + int64(len(c.slots))*usual.KnownTokens()
	return account.Exhausted() == nil, nil, nil
}
