package web

import (
	"context"
	"net/url"

	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/ui/report"
)

// mostTurnBytes is how much of a long prompt or reply the page shows, and mostGistBytes how much in a list.
const (
	mostTurnBytes = 20000
	mostGistBytes = 200
)

type sessionView struct {
	session.Session
	Cost string `json:"cost"`
	// Delivery is where the delegation that made the session stands, if one did.
	Delivery string `json:"delivery,omitempty"`
	// Gist is the start of the first prompt.
	Gist string `json:"gist"`
	// Advice is what to type for a root outside an analysis, if anything.
	Advice string `json:"advice,omitempty"`
}

// family lists the sessions of a run, or a session and its descendants, parents first and with their texts.
func (s *Server) family(ctx context.Context, query url.Values) (*[]sessionView, error) {
	family, err := s.findFamily(ctx, query)
	if err != nil {
		return nil, err
	}
	views, err := s.views(ctx, family)
	if err != nil {
		return nil, err
	}
	for i := range views {
		shown, err := s.sessions.Show(ctx, views[i].ID)
		if err != nil {
			return nil, err
		}
		for j := range shown.Turns {
			turn := &shown.Turns[j]
			turn.Prompt = report.Clip(turn.Prompt, mostTurnBytes)
			turn.Reply = report.Clip(turn.Reply, mostTurnBytes)
		}
		views[i].Turns = shown.Turns
	}
	return &views, nil
}

func (s *Server) findFamily(ctx context.Context, query url.Values) ([]session.Session, error) {
	if id := query.Get("session"); id != "" {
		root, err := s.sessions.Find(ctx, id)
		if err != nil {
			return nil, err
		}
		return s.sessions.Family(ctx, root.ID)
	}
	_, row, err := s.find(ctx, query)
	if err != nil || !row.Queued || row.Run == "" {
		return nil, err
	}
	return s.sessions.OfRun(ctx, string(row.Run))
}

// standalone lists the sessions outside analyses, without their texts.
func (s *Server) standalone(ctx context.Context, _ url.Values) (*[]sessionView, error) {
	sessions, err := s.sessions.Standalone(ctx)
	if err != nil {
		return nil, err
	}
	views, err := s.views(ctx, sessions)
	return &views, err
}

func (s *Server) views(ctx context.Context, sessions []session.Session) ([]sessionView, error) {
	views := make([]sessionView, len(sessions))
	for i, one := range sessions {
		prompt, err := s.sessions.FirstPrompt(ctx, one.ID)
		if err != nil {
			return nil, err
		}
		views[i] = sessionView{Session: one, Cost: one.Usage.Dollars(), Gist: report.Clip(prompt, mostGistBytes)}
		if one.Parent == "" && one.Run == "" {
			views[i].Advice = one.Advice(one.ID)
		}
		if one.Delegation == "" {
			continue
		}
		record, err := s.sessions.Delegation(ctx, one.Delegation)
		if err != nil {
			return nil, err
		}
		shown, err := s.sessions.WithTurn(ctx, record)
		if err != nil {
			return nil, err
		}
		views[i].Delivery = shown.State()
	}
	return views, nil
}
