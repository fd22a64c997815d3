package local

import (
	"context"
	"errors"
	"time"

	"github.com/drover-cli/drover/internal/app"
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
		if wakeup.Signal(q.bellPath()) {
			if settings.Terms.Capped() || settings.Jobs > 0 {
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
	if err == nil {
		err = controller.Detach()
	}
	return app.Submission{Summary: summary, Notes: controller.Notes}, err
}

// join adds the targets to the present shift. A controller looks at the queue
// once more after it has taken its bell down, so a ring that is heard in the same
// shift proves that it will see them.
func (q *Queue) join(ctx context.Context, in app.Intake) (s app.Submission, err error) {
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
	heard := wakeup.Signal(q.bellPath())
	after, err := records.Invocation(ctx)
	if err != nil {
		return s, err
	}
	s.Joined = heard && after.Number == before.Number
	inAttention, err := records.InAttention(ctx)
	if err != nil {
		return s, err
	}
	return s, q.addPauses(ctx, records, &s.Summary, inAttention)
}
