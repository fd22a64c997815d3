package web

import (
	"context"
	"net/url"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/app/transcript"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/ui/report"
)

// The page shows the end of a log, and the start of a long line, prompt or reply.
const (
	mostLines     = 2000
	mostLineBytes = 2000
	mostTurnBytes = 20000
)

// activity is what the workers of a run, or of a session and its descendants, did.
type activity struct {
	Launches []launchView      `json:"launches"`
	Lines    []transcript.Line `json:"lines"`
	// Omitted counts the lines before Lines.
	Omitted int `json:"omitted"`
	// Sessions has parents before their children.
	Sessions []sessionView `json:"sessions"`
}

type launchView struct {
	Role    string    `json:"role"`
	Attempt int       `json:"attempt"`
	Ending  string    `json:"ending"`
	Cost    string    `json:"cost"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
}

type sessionView struct {
	session.Session
	Cost string `json:"cost"`
	// Delivery is where the delegation that made the session stands, if one did.
	Delivery string `json:"delivery,omitempty"`
}

func (s *Server) activity(ctx context.Context, query url.Values) (*activity, error) {
	if id := query.Get("session"); id != "" {
		return s.sessionActivity(ctx, id)
	}
	_, row, err := s.find(ctx, query)
	if err != nil {
		return nil, err
	}
	var logs app.Logs
	var family []session.Session
	if row.Queued {
		logs, err = app.ReadLogs(ctx, s.backend, app.Names{Targets: []string{row.Identity}, Method: row.Method})
		if err != nil {
			return nil, err
		}
	}
	if row.Queued && row.Run != "" {
		family, err = s.sessions.OfRun(ctx, string(row.Run))
		if err != nil {
			return nil, err
		}
	}
	return s.describe(ctx, logs, family)
}

func (s *Server) sessionActivity(ctx context.Context, id string) (*activity, error) {
	root, err := s.sessions.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	traces, err := s.sessions.Traces(ctx, root.ID)
	if err != nil {
		return nil, err
	}
	launches := make([]job.Launch, len(traces))
	for i, trace := range traces {
		launches[i] = job.Describe(trace)
	}
	family, err := s.sessions.Family(ctx, root.ID)
	if err != nil {
		return nil, err
	}
	return s.describe(ctx, app.Logs{Launches: launches, Own: root.Log, Live: root.Status == model.Running}, family)
}

func (s *Server) describe(ctx context.Context, logs app.Logs, family []session.Session) (_ *activity, err error) {
	a := &activity{Launches: []launchView{}, Lines: []transcript.Line{}}
	for _, l := range logs.Launches {
		a.Launches = append(a.Launches,
			launchView{l.Role, l.Attempt, transcript.Ending(l), l.Usage.Dollars(), l.Started, l.Ended})
	}
	transcript.NewReader(false).Read(logs.Launches, logs.Own, !logs.Live, func(line transcript.Line) {
		line.Text = report.Clip(line.Text, mostLineBytes)
		a.Lines = append(a.Lines, line)
		if len(a.Lines) > mostLines {
			a.Lines = a.Lines[1:]
			a.Omitted++
		}
	})
	for i := range family {
		family[i], err = s.sessions.Show(ctx, family[i].ID)
		if err != nil {
			return nil, err
		}
		for j := range family[i].Turns {
			turn := &family[i].Turns[j]
			turn.Prompt = report.Clip(turn.Prompt, mostTurnBytes)
			turn.Reply = report.Clip(turn.Reply, mostTurnBytes)
		}
	}
	a.Sessions, err = s.views(ctx, family)
	return a, err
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
		views[i] = sessionView{Session: one, Cost: one.Usage.Dollars()}
		if one.Delegation != "" {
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
	}
	return views, nil
}
