package run

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/config"
)

// agentsMark exists once the run has asked an agent. A run without it never
// opens the sessions' database.
func (r records) agentsMark() string { return filepath.Join(r.Evidence(), "agents") }

func (s *steps) checkAgent(name string) error {
	agents := s.order.Plan.Method.Agents
	if _, known := agents[name]; known || name == "" {
		return nil
	}
	return model.Haltf(model.WorkflowError, "ask: %s has no agent named %q; %s",
		config.FileName, name, config.Suggest(name, slices.Sorted(maps.Keys(agents))))
}

// attemptAsAgent takes a prompt and the turns that deliver what it delegates.
func (s *steps) attemptAsAgent(ctx context.Context, t turn.Turn) (turn.Outcome, error) {
	if !durable.Exists(s.agentsMark()) {
		if err := durable.Mark(s.agentsMark()); err != nil {
			return turn.Outcome{}, fmt.Errorf("record that the run has sessions: %w", err)
		}
	}
	sessions := session.In(s.State())
	defer sessions.Close()
	return sessions.Attempt(ctx, s.runner, s.order.Plan.Method, t)
}

// withSessions calls use with the run's ID, if the run has any sessions.
func (r records) withSessions(use func(sessions *session.Registry, run string) error) error {
	if !durable.Exists(r.agentsMark()) {
		return nil
	}
	bound, _, err := durable.ReadJSON[binding](r.BindingPath())
	if err != nil {
		return err
	}
	sessions := session.In(r.State())
	defer sessions.Close()
	return use(sessions, bound.Run)
}
