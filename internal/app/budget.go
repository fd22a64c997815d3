package app

import (
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

// MeanUsage averages what whole runs used, leaving out what is unknown.
type MeanUsage struct {
	USD    float64 `json:"USD"`
	Tokens int64   `json:"Tokens"`
	// Priced and Tallied count the runs in USD and in Tokens.
	Priced  int64 `json:"Priced"`
	Tallied int64 `json:"Tallied"`
}

// Add takes in one run, as if it had bought all its answers.
func (m *MeanUsage) Add(used usage.Usage) {
	if !used.CostUnknown {
		m.USD += used.KnownUSD + used.SavedUSD
		m.Priced++
	}
	// What reused answers took in tokens is not on record.
	if !used.TokensUnknown && used.Reused == 0 {
		m.Tokens += used.KnownTokens()
		m.Tallied++
	}
}

// Usage is what the mean run used.
func (m *MeanUsage) Usage() usage.Usage {
	return usage.Usage{
		KnownUSD:      m.USD / float64(max(m.Priced, 1)),
		CostUnknown:   m.Priced == 0,
		InputTokens:   m.Tokens / max(m.Tallied, 1),
		TokensUnknown: m.Tallied == 0,
	}
}

// Budget gives started runs the money before new ones: under a cap, a new run
// is claimed only if something is left once each run at work has cost what a
// run usually costs.
type Budget struct {
	Usual MeanUsage `json:"Usual"`
	// SpentUSD and SpentTokens are what the claims that have ended spent in this invocation.
	SpentUSD    float64 `json:"SpentUSD"`
	SpentTokens int64   `json:"SpentTokens"`
}

// Leaves reports whether the caps leave anything for a new run beside those at work.
func (b *Budget) Leaves(terms model.Terms, atWork int) bool {
	usual := b.Usual.Usage()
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
		b.Usual.Add(ended.Usage)
	}
}
