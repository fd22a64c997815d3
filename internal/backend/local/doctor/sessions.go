package doctor

import (
	"context"
	"maps"
	"slices"

	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/config"
	"github.com/drover-cli/drover/internal/workspace/method"
)

// examineAgents returns each profile once. An agent that others delegate to is
// checked with them, since it may have no profile but theirs.
func (r *Report) examineAgents(
	ctx context.Context, q *local.Queue, selection method.Selection, settings config.Config,
) []model.Profile {
	var profiles []model.Profile
	roots := maps.Clone(settings.Agents)
	for _, agent := range settings.Agents {
		for _, name := range agent.Delegates {
			delete(roots, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(roots)) {
		selection.Agent = name
		m, err := method.Select(ctx, q.Workspace, selection, "")
		if !r.expect("agents", err, "%s is committed with its delegates, at %.12s", selection.Agent, m.Commit) {
			continue
		}
		for _, profile := range m.Profiles() {
			if err := session.CheckProgram(profile, q.Workspace.Root); err != nil {
				r.add("harness", Fail, "%s: %v", selection.Agent, err)
			} else if !slices.ContainsFunc(profiles, func(p model.Profile) bool { return p.Name == profile.Name }) {
				profiles = append(profiles, profile)
			}
		}
	}
	return profiles
}

func (r *Report) examineSessions(ctx context.Context, q *local.Queue) {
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
		if root.Status != model.Running && root.Status != session.Answered {
			r.add("sessions", Warn, "session %s: %s: %s; see `drover sessions %[1]s`", root.ID, root.Status, root.Reason)
		}
	}
}
