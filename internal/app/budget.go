package app

import (
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// firstRunFactor is how many times what has been spent so far a run is taken to cost, until one has finished.
const firstRunFactor = 10

// MeanUsage averages usage, leaving out what is neither known nor estimated.
type MeanUsage struct {
	USD    float64 `json:"USD"`
	Tokens int64   `json:"Tokens"`
	// Priced and Tallied count the samples in USD and in Tokens.
	Priced  int64 `json:"Priced"`
	Tallied int64 `json:"Tallied"`
}

// add takes in a run's usage as so many samples, as if it had bought all its answers.
func (m *MeanUsage) add(used usage.Usage, samples int) {
	if !used.CostUnknown || used.EstimatedUSD > 0 {
		m.USD += used.KnownUSD + used.EstimatedUSD + used.SavedUSD
		m.Priced += int64(samples)
	}
	// What reused answers took in tokens is not on record.
	if !used.TokensUnknown && used.Reused == 0 {
		m.Tokens += used.KnownTokens()
		m.Tallied += int64(samples)
	}
}

// Usage is the mean.
func (m *MeanUsage) Usage() usage.Usage {
	return usage.Usage{
		KnownUSD:      m.USD / float64(max(m.Priced, 1)),
		CostUnknown:   m.Priced == 0,
		InputTokens:   m.Tokens / max(m.Tallied, 1),
		TokensUnknown: m.Tallied == 0,
	}
}

// Budget knows what a method's runs cost, and so how many of them a cap can finish.
type Budget struct {
	// Usual has the runs that analysed afresh and bought every answer, and Asks has their asks.
	Usual MeanUsage `json:"Usual"`
	Asks  MeanUsage `json:"Asks,omitzero"`
	// Updates has the runs that built on their last result.
	Updates MeanUsage `json:"Updates,omitzero"`
	// Others has the rest: those that reused answers or paid nothing.
	Others MeanUsage `json:"Others,omitzero"`
	// SpentUSD and SpentTokens are what the claims that have ended spent under the caps.
	SpentUSD    float64 `json:"SpentUSD"`
	SpentTokens int64   `json:"SpentTokens"`
}

// Learn takes in a finished run, and the number of its asks if that is known.
func (b *Budget) Learn(used usage.Usage, asks int) {
	switch {
	case used.Update:
		b.Updates.add(used, 1)
	case used.Afresh():
		b.Usual.add(used, 1)
		b.Asks.add(used, max(asks, 1))
	default:
		b.Others.add(used, 1)
	}
}

// Note takes in a run as it was claimed and as that claim left it.
func (b *Budget) Note(claimed, ended model.Run) {
	spent := ledger.SpendingOf(ended.Usage).Minus(ledger.SpendingOf(claimed.Usage))
	b.SpentUSD += spent.USD
	b.SpentTokens += spent.Tokens
	if ended.Origin == "" && (ended.Status == model.Published || ended.Status == model.Local) {
		// The ledger learns the price of a launch for itself.
		asks := b.Asks
		b.Learn(ended.Usage, 0)
		b.Asks = asks
	}
}

// Expect is what the next run should use, if anything says. An update says nothing of a fresh analysis.
func (b *Budget) Expect(kind ledger.Kind, update bool) (amount float64, known bool) {
	means := []MeanUsage{b.Updates, b.Usual, b.Others}
	if !update {
		means = means[1:]
	}
	for _, mean := range means {
		if amount, known := kind.Of(mean.Usage()); known {
			return amount, true
		}
	}
	return 0, false
}

// Leaves reports whether the caps can finish one more run beside those at work, which have spent so much.
func (b *Budget) Leaves(caps ledger.Account, atWork int, spent ledger.Spending) bool {
	for _, kind := range ledger.Totals {
		c := caps.Cap(kind)
		if c.Amount <= 0 || atWork == 0 {
			continue
		}
		each, known := b.Expect(kind, false)
		if !known {
			update, updated := b.Expect(kind, true)
			each = max(firstRunFactor*c.Spent, update)
			known = updated || c.Spent > 0
		}
		toFinish := max(float64(atWork)*each-spent.Of(kind), 0)
		if !known || toFinish+each > c.Left()+ledger.Tolerance {
			return false
		}
	}
	return true
}

// Shortfall is the halt for a new run that one of the caps could not finish, or nil. A cap that is
// untouched starts a run whatever it may cost, or a small one would never buy anything.
func (b *Budget) Shortfall(caps ledger.Account, update bool) (ledger.Kind, *model.Halt) {
	for _, kind := range ledger.Totals {
		c := caps.Cap(kind)
		if c.Amount > 0 && c.Left() <= ledger.Tolerance {
			return kind, caps.Exhausted()
		}
		each, _ := b.Expect(kind, update)
		if c.Amount > 0 && c.Spent > 0 && each > c.Left()+ledger.Tolerance {
			return kind, model.Haltf(model.Budget, "%s is reached: %s is left, and a run takes about %s",
				c, kind.Word(c.Left()), kind.Word(each))
		}
	}
	return 0, nil
}

// MayUpdate reports whether a run that is about to begin has a last result to build on.
func MayUpdate(j job.Job) bool {
	previous, _, _ := durable.ReadJSON[workflow.Previous](j.PreviousPath()) // in doubt, the run is a fresh one
	return previous.Reason == model.RerunSource
}
