package local

import (
	"context"
	"errors"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/wakeup"
)

// Submit has the intake's targets worked on in the background: by the controller
// at work, or else by a new, detached one. A controller that is just starting or
// ending is waited for, so the targets are never left with none.
func (q *Queue) Submit(ctx context.Context, in app.Intake, settings app.Settings) (app.Submission, error) {
	for {
		controller, err := q.Start(ctx, in, settings)
		if err == nil {
			return submitTo(ctx, controller)
		}
		if !errors.Is(err, app.ErrControlled) {
			return app.Submission{}, err
		}
		if wakeup.Signal(q.wakeupPath()) {
			if settings.Terms.Amounts() != (model.Terms{}) || settings.Jobs > 0 {
				return app.Submission{}, app.ErrBoundsNotApplied
			}
			if joined, err := q.join(ctx, in); err != nil || joined.Joined {
				return joined, err
			}
		}
		select {
		case <-ctx.Done():
			return app.Submission{}, ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func submitTo(ctx context.Context, controller *Controller) (app.Submission, error) {
	defer controller.Close()
	summary, err := controller.Status(ctx)
	if err != nil {
		return app.Submission{}, err
	}
	if err := controller.Detach(); err != nil {
		return app.Submission{}, err
	}
	return app.Submission{Summary: summary, Notes: controller.Notes}, nil
}

// join adds the targets to the present invocation. A controller checks the queue once more after it
// has stopped listening, so a signal that is heard during the same invocation proves that it will see them.
func (q *Queue) join(ctx context.Context, in app.Intake) (app.Submission, error) {
	var s app.Submission
	records, err := q.records(ctx)
	if err != nil {
		return s, err
	}
	before, err := records.Invocation(ctx)
	if err != nil {
		return s, err
	}
	if s.Summary, s.Notes, err = q.Add(ctx, in); err != nil {
		return s, err
	}
	heard := wakeup.Signal(q.wakeupPath())
	after, err := records.Invocation(ctx)
	if err != nil {
		return s, err
	}
	s.Joined = heard && after.Number == before.Number
	inAttention, err := records.InAttention(ctx)
	if err != nil {
		return s, err
	}
	err = q.addPauses(ctx, records, &s.Summary, inAttention)
	return s, err
}
