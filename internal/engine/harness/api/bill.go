package api

import (
	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/api/chat"
	"github.com/drover-cli/drover/internal/engine/harness/api/journal"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

// Bill adds up what the requests in a launch's journal have used.
type Bill struct {
	prices *model.Prices
	sum    usage.Usage
	// open is the request that has no reply yet.
	open *journal.Request
}

// NewBill returns an empty bill at a profile's prices, which may be nil.
func NewBill(prices *model.Prices) *Bill { return &Bill{prices: prices} }

// Add takes in the next entry.
func (b *Bill) Add(entry journal.Entry) {
	switch {
	case entry.Request != nil:
		b.open = entry.Request
	case entry.Reply != nil && b.open != nil:
		b.sum = b.sum.Add(b.usedBy(*b.open, *entry.Reply))
		b.open = nil
	}
}

// Total counts a request with no reply as unknown, since it may have been billed.
func (b *Bill) Total() usage.Usage {
	if b.open == nil {
		return b.sum
	}
	return b.sum.Add(b.usedBy(*b.open, chat.Reply{Usage: usage.Unknown()}))
}

// usedBy is what the provider reported. Under a cap, the size of the texts stands in for what it did not.
func (b *Bill) usedBy(request journal.Request, reply chat.Reply) usage.Usage {
	used := harness.Priced(harness.Credible(reply.Usage), b.prices)
	if !request.Capped || !used.TokensUnknown {
		return used
	}
	estimate := usage.Usage{OutputTokens: reply.Bytes / chat.FewBytesPerToken, CostUnknown: true}
	if used.KnownTokens() == 0 {
		estimate.InputTokens = request.Tokens
	}
	used.EstimatedTokens = estimate.KnownTokens()
	if used.CostUnknown {
		used.EstimatedUSD = harness.Priced(estimate, b.prices).KnownUSD
	}
	return used
}
