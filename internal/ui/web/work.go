package web

import (
	"context"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/usage"
	"github.com/drover-cli/drover/internal/ui/report"
)

// work is what goes on in the workspace, and changes while the rows may not.
type work struct {
	// Batch is nil unless a controller is at work.
	Batch *batch `json:"batch"`
	// Left is nil unless work is left with no controller to do it.
	Left     *leftWork   `json:"left"`
	Sessions sessionSums `json:"sessions"`
}

// batch is the headline of the terminal's live view. Its times are in milliseconds, and 0 if unknown.
type batch struct {
	Done  int    `json:"done"`
	Total int    `json:"total"`
	Began int64  `json:"began"`
	Ends  int64  `json:"ends"`
	Spent string `json:"spent"`
	Saved string `json:"saved"`
}

type leftWork struct {
	Running int          `json:"running"`
	Pending int          `json:"pending"`
	Next    []model.Step `json:"next"`
}

// sessionSums are of the sessions outside analyses. The others are part of their targets.
type sessionSums struct {
	Count   int    `json:"count"`
	Running int    `json:"running"`
	Cost    string `json:"cost"`
	// Holds are what the running ones may be waiting for.
	Holds []report.Hold `json:"holds,omitempty"`
	// Troubled are the roots that need the operator.
	Troubled []troubledSession `json:"troubled"`
}

type troubledSession struct {
	ID    string `json:"id"`
	Agent string `json:"agent"`
	session.State
}

// workCache lets the server rest between looks at the work, as the feed does.
type workCache struct {
	mu     sync.Mutex
	last   *work
	rested time.Time
}

func (s *Server) work(ctx context.Context, _ url.Values) (*work, error) {
	// As in the feed, a page that goes away cancels nothing.
	ctx = context.WithoutCancel(ctx)
	now, err := s.feed.latest(ctx)
	if err != nil {
		return nil, err
	}
	s.recent.mu.Lock()
	defer s.recent.mu.Unlock()
	began := time.Now()
	if began.Before(s.recent.rested) {
		return s.recent.last, nil
	}
	w := &work{}
	summary, err := s.backend.InvocationStatus(ctx)
	if err != nil {
		return nil, err
	}
	summary.Program = s.program
	if summary.Controlled {
		w.Batch, err = batchOf(summary, now.usual, began)
	} else {
		w.Left, err = leftOf(summary)
	}
	if err != nil {
		return nil, err
	}
	w.Sessions, err = s.sumSessions(ctx)
	if err != nil {
		return nil, err
	}
	s.recent.last = w
	s.recent.rested = restAfter(began)
	return w, nil
}

func batchOf(summary model.Summary, usual time.Duration, now time.Time) (*batch, error) {
	running, err := summary.First(summary.Counts[model.Running], model.Running)
	if err != nil {
		return nil, err
	}
	b := &batch{Done: summary.Done(), Total: summary.Total(), Spent: summary.Spent(), Saved: summary.Usage.Saving()}
	if !summary.Began.IsZero() {
		b.Began = summary.Began.UnixMilli()
	}
	if left := summary.TimeLeft(usual, running, now); left > 0 {
		b.Ends = now.Add(left).UnixMilli()
	}
	return b, nil
}

func leftOf(summary model.Summary) (*leftWork, error) {
	left := &leftWork{Running: summary.Counts[model.Running], Pending: summary.Counts[model.Pending]}
	if left.Running+left.Pending == 0 {
		return nil, nil
	}
	var err error
	left.Next, err = summary.Steps()
	return left, err
}

func (s *Server) sumSessions(ctx context.Context) (sessionSums, error) {
	sessions, err := s.sessions.Standalone(ctx)
	if err != nil {
		return sessionSums{}, err
	}
	sums := sessionSums{Count: len(sessions), Troubled: []troubledSession{}}
	var used usage.Usage
	for _, one := range sessions {
		used = used.Add(one.Usage)
		if one.Status == model.Running {
			sums.Running++
		}
		if one.Parent == "" && (one.Status == model.Attention || one.Status == model.Failed) {
			sums.Troubled = append(sums.Troubled, troubledSession{one.ID, one.Agent, one.State})
		}
	}
	sums.Cost = used.Dollars()
	if sums.Running == 0 {
		return sums, nil
	}
	holds, err := s.sessions.Holds(ctx)
	sums.Holds = report.Holds(holds)
	return sums, err
}

// usualTime is how long the latest runs of the queue took.
func usualTime(rows []report.Row) time.Duration {
	var ended []*model.Target
	for i, row := range rows {
		// A row with no slot has the times of the run that made its result, which may be long ago.
		if row.Slot > 0 && !row.Ended.IsZero() {
			ended = append(ended, &rows[i].Target)
		}
	}
	slices.SortFunc(ended, func(a, b *model.Target) int { return a.Ended.Compare(b.Ended) })
	var pace model.Pace
	for _, target := range ended {
		pace.Note(*target)
	}
	return pace.Usual()
}
