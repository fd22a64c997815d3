package harness

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
)

// What a worker reports is added to every other run's figures and written as
// JSON, which has no infinity and no year 10000. These bounds are far above any
// real launch, and far below what could overflow a sum.
const (
	maxTokens    = 1e12
	maxUSD       = 1e6
	maxModels    = 20
	maxModelName = 200
	maxResetYear = 5000
)

// Credible returns used with any figure that cannot be true counted as unknown.
func Credible(used usage.Usage) usage.Usage {
	tokens := []int64{used.InputTokens, used.OutputTokens, used.CacheReadTokens, used.CacheWriteTokens}
	if slices.Min(tokens) < 0 || slices.Max(tokens) > maxTokens {
		used.InputTokens, used.OutputTokens, used.CacheReadTokens, used.CacheWriteTokens = 0, 0, 0, 0
		used.TokensUnknown = true
	}
	// NaN fails every comparison.
	if inRange := used.KnownUSD >= 0 && used.KnownUSD <= maxUSD; !inRange {
		used.KnownUSD, used.CostUnknown = 0, true
	}
	if inRange := used.EstimatedUSD >= 0 && used.EstimatedUSD <= maxUSD; !inRange {
		used.EstimatedUSD = 0
	}
	var models []string
	for _, name := range used.Models[:min(len(used.Models), maxModels)] {
		models = append(models, Clip(name, maxModelName))
	}
	used.Models = models
	return used
}

// CredibleReset reports whether a usage limit that was met at ended can end at reset.
func CredibleReset(reset, ended time.Time) bool {
	return reset.After(ended) && reset.Year() < maxResetYear
}

// Priced fills in a cost that the worker did not report, or only guessed, from the profile's prices.
func Priced(used usage.Usage, prices *model.Prices) usage.Usage {
	if prices == nil || !used.CostUnknown {
		return used
	}
	readPrice := *cmp.Or(prices.CacheRead, &prices.Input)
	writePrice := *cmp.Or(prices.CacheWrite, &prices.Input)
	used.KnownUSD = (float64(used.InputTokens)*prices.Input +
		float64(used.OutputTokens)*prices.Output +
		float64(used.CacheReadTokens)*readPrice +
		float64(used.CacheWriteTokens)*writePrice) / 1e6
	used.CostUnknown = used.TokensUnknown
	used.EstimatedUSD = 0
	return used
}
