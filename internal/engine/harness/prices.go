package harness

import (
	"cmp"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

// priced fills in a cost that the worker did not report from the profile's prices.
func priced(used usage.Usage, prices *model.Prices) usage.Usage {
	if prices == nil || !used.CostUnknown {
		return used
	}
	used.KnownUSD = (float64(used.InputTokens)*prices.Input +
		float64(used.OutputTokens)*prices.Output +
		float64(used.CacheReadTokens)**cmp.Or(prices.CacheRead, &prices.Input) +
		float64(used.CacheWriteTokens)**cmp.Or(prices.CacheWrite, &prices.Input)) / 1e6
	used.CostUnknown = used.TokensUnknown
	return used
}
