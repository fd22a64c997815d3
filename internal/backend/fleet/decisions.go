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
	"github.com/drover-cli/drover/internal/model"
)

type choice = app.Choice[workflows.Record]

// choose returns the records that a decision is about.
func (f *Fleet) choose(ctx context.Context, decision model.Transition, names app.Names) (choice, error) {
	records, err := f.find(ctx, names)
	if err != nil {
		return choice{}, err
	}
	control, err := f.cluster.Control(ctx)
	if err != nil {
		return choice{}, err
	}
	return app.Choose(f.options.Program, decision, names, records, func(r workflows.Record) app.Subject {
		shown := control.Shown(r)
		return app.Subject{Identity: r.Target.Identity, Recorded: r.Status, Shown: shown.Status, Unreachable: r.Unreachable}
	})
}

// Acknowledge implements app.Decider. For a target on an unreachable host it
// gives up on that host, and a new run takes the place of the old.
func (f *Fleet) Acknowledge(ctx context.Context, names app.Names, useAnswer bool) (model.Summary, error) {
	chosen, err := f.choose(ctx, model.Acknowledge, names)
	if err != nil {
		return model.Summary{}, err
	}
	for _, r := range chosen.Due {
		if r.Unreachable && useAnswer {
			return model.Summary{}, fmt.Errorf("%s: its host %s is unreachable, so no answer can be read from its log",
				r.Target.Identity, r.Host)
		}
	}
	due, refusals, err := f.awaitSilentHosts(ctx, chosen.Due)
	if err != nil {
		return model.Summary{}, err
	}
	news, refused := f.acknowledgeAll(ctx, due, useAnswer)
	refusals = append(refusals, refused...)
	if err := f.reportAcknowledged(ctx, news); err != nil {
		refusals = append(refusals, err)
	}
	if len(refusals) > 0 {
		return model.Summary{}, errors.Join(refusals...)
	}
	return f.reread(ctx, chosen.Reported)
}

// acknowledgeAll tries every record, and returns what the control has to hear of it.
func (f *Fleet) acknowledgeAll(
	ctx context.Context, due []workflows.Record, useAnswer bool,
) (news workflows.News, refusals []error) {
	var mu sync.Mutex
	err := each(ctx, due, func(ctx context.Context, r workflows.Record) error {
		command := workflows.Command{Verb: workflows.Acknowledge, UseAnswer: useAnswer, AtWork: r.Status == model.Running}
		if r.Unreachable {
			command.Replacement = model.NewRunID(time.Now())
		}
		err := f.change(ctx, r, command)
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			refusals = append(refusals, err)
		} else if command.AtWork {
			news.Cleared = append(news.Cleared, r.ID)
		}
		if r.Unreachable && !slices.Contains(news.Abandoned, r.Host) {
			news.Abandoned = append(news.Abandoned, r.Host)
		}
		return nil
	})
	if err != nil {
		refusals = append(refusals, err)
	}
	return news, refusals
}

// reportAcknowledged ends the pause for the runs that no longer need attention.
func (f *Fleet) reportAcknowledged(ctx context.Context, news workflows.News) error {
	cleared, err := f.outOfAttention(ctx)
	if err != nil {
		return err
	}
	news.Cleared = append(news.Cleared, cleared...)
	if len(news.Cleared)+len(news.Abandoned) == 0 {
		return nil
	}
	_, err = f.cluster.Tell(ctx, news)
	return err
}

// Retry implements app.Decider.
func (f *Fleet) Retry(ctx context.Context, names app.Names) (model.Summary, error) {
	chosen, err := f.choose(ctx, model.Retry, names)
	if err != nil {
		return model.Summary{}, err
	}
	if err := f.changeAll(ctx, chosen.Due, workflows.Retry); err != nil {
		return model.Summary{}, err
	}
	return f.reread(ctx, chosen.Reported)
}

// Cancel implements app.Decider. An unreachable host ends its workers when it is back.
func (f *Fleet) Cancel(ctx context.Context, names app.Names) (model.Summary, error) {
	chosen, err := f.choose(ctx, model.Cancel, names)
	if err != nil {
		return model.Summary{}, err
	}
	// The pending go first, or they would be placed in the slots that come free.
	order := []model.Status{model.Pending, model.Running}
	// A long queue takes minutes to cancel, in which the spending must not go on.
	if len(chosen.Due) > rereadMost && len(names.Targets) == 0 && names.Method == "" {
		if _, err := f.cluster.Tell(ctx, workflows.News{Drain: "all targets were cancelled"}); err != nil {
			return model.Summary{}, err
		}
		slices.Reverse(order)
	}
	for _, status := range order {
		if err := f.changeAll(ctx, withStatus(chosen.Due, status), workflows.Cancel); err != nil {
			return model.Summary{}, err
		}
	}
	if err := each(ctx, f.pick(beingCancelled), f.awaitCancelled); err != nil {
		return model.Summary{}, err
	}
	return f.reread(ctx, chosen.Reported)
}

func beingCancelled(r workflows.Record) bool { return r.Cancelling && !r.Unreachable }

func (f *Fleet) awaitCancelled(ctx context.Context, r workflows.Record) error {
	for beingCancelled(r) {
		if err := sleep(ctx, shortestRest); err != nil {
			return err
		}
		var err error
		r, err = f.cluster.Settled(ctx, r.Key())
		if err != nil {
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
