package local

import (
	"context"
	"sync"
	"time"

	"github.com/drover-cli/drover/internal/app/intake"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace"
	"github.com/drover-cli/drover/internal/workspace/result"
)

// resultsMaxAge bounds how old a view of the branch may be when a claim consults it.
const resultsMaxAge = 10 * time.Second

// sharedResults shares one view of the committed results among claims, since
// reading a large results folder for each would not scale.
type sharedResults struct {
	workspace workspace.Workspace

	mu     sync.Mutex
	reader *result.Reader
	folder resultsFolder
	opened time.Time
	// users counts the claims that are using reader.
	users *sync.WaitGroup
}

type resultsFolder struct{ branch, path string }

// open returns a view that is no older than the run's place in the queue.
func (s *sharedResults) open(ctx context.Context, run model.Run) (_ *result.Reader, done func(), _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	folder := resultsFolder{run.Plan.Branch, run.Plan.Method.Results}
	tooOld := s.opened.Before(run.Queued) || time.Since(s.opened) > resultsMaxAge
	if s.reader == nil || s.folder != folder || tooOld {
		s.retire()
		opened := time.Now()
		reader, err := intake.OpenResults(ctx, s.workspace, *run.Plan)
		if err != nil {
			return nil, nil, err
		}
		s.reader = reader
		s.folder = folder
		s.opened = opened
		s.users = &sync.WaitGroup{}
	}
	s.users.Add(1)
	return s.reader, s.users.Done, nil
}

// retire closes the present view once its users are done.
func (s *sharedResults) retire() {
	reader, users := s.reader, s.users
	if reader == nil {
		return
	}
	s.reader = nil
	go func() {
		users.Wait()
		_ = reader.Close()
	}()
}

func (s *sharedResults) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retire()
}
