package cli

import (
	"errors"
	"fmt"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
)

// present runs an invocation whose results are for reading at once. It shows each
// target when it has a result, and the others at the end; with --json, none. It
// returns what read made of every target, in the summary's order.
func present[T any](
	a *commandLine, i *interrupts, invocation app.Invocation, read func(model.Target) (T, error), word func(T) string,
) (model.Summary, []T, error) {
	shown := map[string]bool{}
	summary, err := a.runInvocation(i, invocation, "", func(event app.Event) {
		t := event.Target
		if a.json || t == nil || t.Result == "" || t.Status == model.Running || shown[t.Identity] {
			return
		}
		// A target that cannot be read is reported below.
		if item, err := read(*t); err == nil {
			shown[t.Identity] = true
			a.progress.Load().Print(a.stdout, word(item))
		}
	})
	items := []T{}
	if summary.Targets == nil {
		return summary, items, err
	}
	for t, listErr := range summary.Targets() {
		if listErr != nil {
			return summary, items, errors.Join(err, listErr)
		}
		item, readErr := read(t)
		if !a.json && readErr == nil && !shown[t.Identity] {
			fmt.Fprint(a.stdout, word(item))
		}
		items = append(items, item)
		err = errors.Join(err, readErr)
	}
	return summary, items, err
}

// detailedSummary is the JSON of a summary whose targets have more fields than usual.
type detailedSummary[T any] struct {
	model.Summary
	CostUSD  *float64     `json:"cost_usd"`
	SavedUSD float64      `json:"saved_usd"`
	Next     []model.Step `json:"next"`
	Details  []T          `json:"targets"`
}

func detailed[T any](summary model.Summary, details []T) (detailedSummary[T], error) {
	next, err := summary.Steps()
	return detailedSummary[T]{
		Summary: summary, CostUSD: summary.Usage.Cost(), SavedUSD: summary.Usage.SavedUSD, Next: next, Details: details,
	}, err
}
