package harness

import (
	"slices"
	"time"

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

// credible returns used with any figure that cannot be true counted as unknown.
func credible(used usage.Usage) usage.Usage {
	tokens := []int64{used.InputTokens, used.OutputTokens, used.CacheReadTokens, used.CacheWriteTokens}
	if slices.Min(tokens) < 0 || slices.Max(tokens) > maxTokens {
		used.InputTokens, used.OutputTokens, used.CacheReadTokens, used.CacheWriteTokens = 0, 0, 0, 0
		used.TokensUnknown = true
	}
	// NaN fails every comparison.
	if inRange := used.KnownUSD >= 0 && used.KnownUSD <= maxUSD; !inRange {
		used.KnownUSD, used.CostUnknown = 0, true
	}
	var models []string
	for _, model := range used.Models[:min(len(used.Models), maxModels)] {
		models = append(models, clip(model, maxModelName))
	}
	used.Models = models
	return used
}

// credibleReset reports whether a usage limit that was met at ended can end at reset.
func credibleReset(reset, ended time.Time) bool {
	return reset.After(ended) && reset.Year() < maxResetYear
}
