package doctor

import (
	"context"

	"github.com/drover-cli/drover/internal/outcome"
	"github.com/drover-cli/drover/internal/queue"
	"github.com/drover-cli/drover/internal/session"
)

func (r *Report) examineSessions(ctx context.Context, q *queue.Queue) {
	sessions := session.In(q.State)
	defer sessions.Close()
	problems, err := sessions.Check(ctx)
	for _, problem := range problems {
		r.add("sessions", Fail, "%s", problem)
	}
	if len(problems) > 0 || !r.expect("sessions", err, "no result is lost or delivered twice") {
		return
	}
	unfinished, _ := sessions.Unfinished(ctx)
	for _, root := range unfinished {
		if root.Status != outcome.Running && root.Status != session.Answered {
			r.add("sessions", Warn, "session %s: %s: %s; see `drover sessions %[1]s`", root.ID, root.Status, root.Reason)
		}
	}
}
