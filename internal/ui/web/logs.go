package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/app/transcript"
	"github.com/drover-cli/drover/internal/ui/report"
)

// mostLogLineBytes is how much of a long line the page shows.
const mostLogLineBytes = 2000

// logNews is what the logs of a run, or of a session and its descendants, have gained since a page last asked.
type logNews struct {
	Launches []launchView         `json:"launches"`
	Passages []transcript.Passage `json:"passages"`
	// Cursor is for the next request.
	Cursor transcript.Cursor `json:"cursor"`
	// Live says that more may come.
	Live bool `json:"live"`
}

type launchView struct {
	Role    string    `json:"role"`
	Attempt int       `json:"attempt"`
	Ending  string    `json:"ending"`
	Cost    string    `json:"cost"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
}

func (s *Server) logs(ctx context.Context, query url.Values) (*logNews, error) {
	var cursor transcript.Cursor
	if query.Has("cursor") {
		if err := json.Unmarshal([]byte(query.Get("cursor")), &cursor); err != nil {
			return nil, fmt.Errorf("read the cursor: %w", err)
		}
	}
	if cursor == nil {
		cursor = transcript.Cursor{}
	}
	logs, err := s.findLogs(ctx, query)
	if err != nil {
		return nil, err
	}
	passages, err := cursor.Advance(logs.Launches, logs.Own, !logs.Live)
	if err != nil {
		return nil, err
	}
	news := &logNews{Launches: []launchView{}, Passages: []transcript.Passage{}, Cursor: cursor, Live: logs.Live}
	for _, l := range logs.Launches {
		news.Launches = append(news.Launches,
			launchView{l.Role, l.Attempt, transcript.Ending(l), l.Usage.Dollars(), l.Started, l.Ended})
	}
	for _, passage := range passages {
		for i, line := range passage.Lines {
			passage.Lines[i] = report.Clip(lastDrawn(line), mostLogLineBytes)
		}
		news.Passages = append(news.Passages, passage)
	}
	return news, nil
}

func (s *Server) findLogs(ctx context.Context, query url.Values) (app.Logs, error) {
	if id := query.Get("session"); id != "" {
		return app.SessionLogs(s.sessions, id)(ctx)
	}
	_, row, err := s.find(ctx, query)
	if err != nil || !row.Queued {
		return app.Logs{}, err
	}
	return app.ReadLogs(ctx, s.backend, namesOf(row))
}

// lastDrawn is the last text that a line drew from its left edge, as a progress bar does again and again.
func lastDrawn(line string) string {
	line = strings.TrimRight(line, "\r")
	return line[strings.LastIndexByte(line, '\r')+1:]
}
