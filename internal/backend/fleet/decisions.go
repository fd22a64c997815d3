package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/model"
)

// Acknowledge clears a target's attention. For a target on an unreachable host it
// gives up on that host, and a new run takes the place of the old.
func (f *Fleet) Acknowledge(ctx context.Context, names app.Names, useAnswer bool) (model.Summary, error) {
	if err := f.connect(ctx, false); err != nil {
		return model.Summary{}, err
	}
	control, err := f.board.Control(ctx)
	if err != nil {
		return model.Summary{}, err
	}
	named, due, err := f.choose(ctx, names, workflows.Acknowledge, func(r workflows.Record) bool {
		return control.Shown(r).Status == model.Attention || r.Unreachable
	})
	if err != nil {
		return model.Summary{}, err
	}
	var news workflows.News
	for _, r := range due {
		if r.Unreachable && useAnswer {
			return model.Summary{}, fmt.Errorf("%s: its host %s is unreachable, so no answer can be read from its log", r.Target.Identity, r.Host)
		}
	}
	var mu sync.Mutex
	var refusals []error
	err = each(ctx, due, func(ctx context.Context, r workflows.Record) error {
		command := workflows.Command{Verb: workflows.Acknowledge, UseAnswer: useAnswer, AtWork: r.Status == model.Running}
		if r.Unreachable {
			command.Replacement = model.NewRunID(time.Now())
		}
		err := f.change(ctx, r, command)
		mu.Lock()
		defer mu.Unlock()
		if err == nil && command.AtWork {
			news.Cleared = append(news.Cleared, r.ID)
		}
		if refusals = append(refusals, err); r.Unreachable && !slices.Contains(news.Abandoned, r.Host) {
			news.Abandoned = append(news.Abandoned, r.Host)
		}
		return nil
	})
	if err == nil {
		var cleared []string
		cleared, err = f.outOfAttention(ctx)
		news.Cleared = append(news.Cleared, cleared...)
	}
	if err == nil && len(news.Cleared)+len(news.Abandoned) > 0 {
		_, err = f.board.Tell(ctx, news)
	}
	if err = errors.Join(append(refusals, err)...); err != nil {
		return model.Summary{}, err
	}
	return f.reread(ctx, named)
}

// Retry makes stopped and failed targets pending, with fresh attempts for the step that failed.
func (f *Fleet) Retry(ctx context.Context, names app.Names) (model.Summary, error) {
	named, due, err := f.choose(ctx, names, workflows.Retry, func(r workflows.Record) bool { return r.Status == model.Stopped || r.Status == model.Failed })
	if err == nil {
		err = f.changeAll(ctx, due, workflows.Retry)
	}
	if err != nil {
		return model.Summary{}, err
	}
	return f.reread(ctx, named)
}

// Cancel stops pending and running targets. It returns when their workers have
// ended; an unreachable host ends its own when it is back.
func (f *Fleet) Cancel(ctx context.Context, names app.Names) (model.Summary, error) {
	named, due, err := f.choose(ctx, names, workflows.Cancel, func(r workflows.Record) bool { return r.Status == model.Pending || r.Status == model.Running })
	// The pending go first, or they would be placed in the slots that come free.
	order := []model.Status{model.Pending, model.Running}
	// A long queue takes minutes to cancel, in which the spending must not go on.
	if err == nil && len(due) > rereadMost && len(names.Targets) == 0 && names.Method == "" {
		_, err = f.board.Tell(ctx, workflows.News{Drain: "all targets were cancelled"})
		slices.Reverse(order)
	}
	for _, status := range order {
		if err == nil {
			err = f.changeAll(ctx, slices.DeleteFunc(slices.Clone(due), func(r workflows.Record) bool { return r.Status != status }), workflows.Cancel)
		}
	}
	if err == nil {
		err = each(ctx, f.pick(ending), f.awaitEnd)
	}
	if err != nil {
		return model.Summary{}, err
	}
	return f.reread(ctx, named)
}

func ending(r workflows.Record) bool { return r.Cancelling && !r.Unreachable }

func (f *Fleet) awaitEnd(ctx context.Context, r workflows.Record) (err error) {
	for ending(r) {
		time.Sleep(shortestRest)
		if r, err = f.board.Settled(ctx, r.Key()); err != nil {
			return err
		}
	}
	f.learn(r)
	return nil
}

func (f *Fleet) changeAll(ctx context.Context, records []workflows.Record, verb workflows.Verb) error {
	return each(ctx, records, func(ctx context.Context, r workflows.Record) error {
		return f.change(ctx, r, workflows.Command{Verb: verb})
	})
}

// choose returns the records that a decision is about, and those of them that it changes.
func (f *Fleet) choose(ctx context.Context, names app.Names, verb workflows.Verb, applies func(workflows.Record) bool) (named, due []workflows.Record, err error) {
	if named, err = f.find(ctx, names); err != nil {
		return nil, nil, err
	}
	due = slices.DeleteFunc(slices.Clone(named), func(r workflows.Record) bool { return !applies(r) })
	if len(names.Targets) == 0 {
		return slices.Clone(due), due, nil
	}
	for _, r := range named {
		fits := func(other workflows.Record) bool { return other.Target.Identity == r.Target.Identity }
		// Saying the same thing twice is no error.
		if r.Status != local.Decided(string(verb)) && !slices.ContainsFunc(due, fits) {
			return nil, nil, fmt.Errorf("%s is %s, so there is nothing to %s%s", r.Target.Identity, r.Status, verb, local.Instead(r.Status))
		}
	}
	return named, due, nil
}
