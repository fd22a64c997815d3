package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
)

const usualTargets, mostTargets = 20, 50

type statusInput struct {
	Only []model.Status `json:"only,omitempty" jsonschema:"List only these statuses, such as attention or failed."`

	Offset      int `json:"offset,omitempty" jsonschema:"The next_offset of the page before."`
	Limit       int `json:"limit,omitempty" jsonschema:"Targets on a page: 20 by default, at most 50."`
	WaitSeconds int `json:"wait_seconds,omitempty" jsonschema:"Wait so long (at most 50) for the work to end."`
}

type statusOutput struct {
	model.Summary
	CostUSD *float64 `json:"cost_usd"`
	// Next is for the user to type.
	Next       []model.Step   `json:"next"`
	Page       []model.Target `json:"targets"`
	Unlisted   int            `json:"targets_not_listed"`
	NextOffset int            `json:"next_offset,omitempty"`
}

func status(ctx context.Context, backend app.Local, in statusInput) (statusOutput, error) {
	if in.Offset < 0 || in.Limit < 0 {
		return statusOutput{}, errors.New("offset and limit cannot be negative")
	}
	for _, only := range in.Only {
		if !slices.Contains(model.Statuses, only) {
			return statusOutput{}, fmt.Errorf("%q is no status; choose from %v", only, model.Statuses)
		}
	}
	if in.WaitSeconds > 0 {
		waiting, cancel := waitFor(ctx, in.WaitSeconds)
		defer cancel()
		if err := backend.Watch(waiting, func(app.Event) {}); err != nil {
			return statusOutput{}, err
		}
	}
	summary, err := backend.Status(ctx)
	if err != nil {
		return statusOutput{}, err
	}
	return pageOfTargets(backend, summary, in)
}

// pageOfTargets lists the targets that need the operator first, and reads no more than it must.
func pageOfTargets(backend app.Local, summary model.Summary, in statusInput) (out statusOutput, err error) {
	// The person's shell may be anywhere.
	summary.Program = model.Program{Dir: backend.Workspace().Root}
	summary.Paused = shortened(summary.Paused, longestLine)
	out = statusOutput{Summary: summary, CostUSD: summary.Usage.Cost(), Page: []model.Target{}}
	limit := min(cmp.Or(in.Limit, usualTargets), mostTargets)
	skip := in.Offset
	matching := 0
	for _, status := range []model.Status{
		model.Attention, model.Failed, model.Stopped, model.Published, model.Running,
		model.Integrated, model.Local, model.Current, model.Pending,
	} {
		n := summary.Counts[status]
		if !status.In(in.Only) {
			continue
		}
		matching += n
		if skip >= n || len(out.Page) == limit {
			skip = max(0, skip-n)
			continue
		}
		for t, err := range summary.Targets(status) {
			if err != nil {
				return out, err
			}
			if skip > 0 {
				skip--
				continue
			}
			out.Page = append(out.Page, brief(t))
			if len(out.Page) == limit {
				break
			}
		}
	}
	out.Unlisted = matching - len(out.Page)
	if in.Offset+len(out.Page) < matching {
		out.NextOffset = in.Offset + len(out.Page)
	}
	out.Next, err = summary.Steps()
	return out, err
}

func brief(t model.Target) model.Target {
	t.Reason = shortened(t.Reason, longestLine)
	t.Audit = shortened(t.Audit, longestLine)
	return t
}
