package run

import (
	"context"
	"slices"
	"sync"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// Doubts finds the runs that need the operator while some of their workers go on.
// Its zero value is ready, and it is safe for concurrent use.
type Doubts struct {
	// known spares a run in doubt an inspection at every look.
	known sync.Map // job.Job to doubt
}

type doubt struct {
	signs []string
	halt  *model.Halt
}

// Of returns the halt that a run at work is bound to end with, unless the
// operator acknowledges it first, or nil. It changes nothing.
func (d *Doubts) Of(ctx context.Context, j job.Job) *model.Halt {
	signs := j.Scope().SignsOfDoubt()
	if known, ok := d.known.Load(j); ok && slices.Equal(known.(doubt).signs, signs) {
		return known.(doubt).halt
	}
	d.known.Delete(j)
	if len(signs) == 0 {
		return nil
	}
	// If the run cannot be inspected, its end says why.
	order, _, _ := durable.ReadJSON[model.Order](j.OrderPath())
	inspection, _ := Inspect(ctx, j, order.Plan.Drover)
	if inspection.Doubt == nil || inspection.Doubt.Code == model.AuditInterrupted {
		return nil
	}
	halt := model.Haltf(inspection.Doubt.Code, "%s; the run's other work goes on", inspection.Doubt.Reason)
	d.known.Store(j, doubt{signs: signs, halt: halt})
	return halt
}
