package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/drover-cli/drover/internal/engine/answers"
	"github.com/drover-cli/drover/internal/engine/looks"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

const (
	// candidatePrefix and a number name a step's copy of a stored answer that it has checked.
	candidatePrefix = "candidate-"
	// maxCandidates bounds the stored answers that one step checks, since a check may itself cost money.
	maxCandidates = 8
)

// askStep is one ask of the workflow, with what identifies its answers.
type askStep struct {
	workflow.Ask
	place   workflow.Place
	folder  turn.Folder
	session string
	key     answers.Key
	view    answers.View
}

func (a askStep) candidate(n int) string {
	return filepath.Join(string(a.folder), fmt.Sprint(candidatePrefix, n))
}

func (r records) answers() answers.Store { return answers.In(r.State().Root()) }

// sharesAnswers is false for the audit, whose workers see the evidence of this very run, and wherever
// else it is not known what a worker can see.
func (s *steps) sharesAnswers() bool {
	return s.prefix != auditPrefix && s.order.Plan.Method.Files.Known()
}

// reuse returns a stored answer that fits and passes today's checks, or nil. Each candidate is copied
// to the step's folder before it is checked, so a replay goes the same way whatever the store holds by then.
func (s *steps) reuse(ctx context.Context, ask askStep) (workflow.Files, error) {
	if !s.sharesAnswers() {
		return nil, nil
	}
	var tried []answers.Ref
	for n := 1; n <= maxCandidates; n++ {
		candidate, err := readCandidate(ask.candidate(n))
		if errors.Is(err, fs.ErrNotExist) {
			candidate, err = s.chooseCandidate(ctx, ask, n, tried)
		}
		if errors.Is(err, answers.ErrDamaged) {
			slog.Warn("a step's copy of a stored answer is passed over", "error", err)
			continue
		}
		if err != nil || candidate == nil {
			return nil, err
		}
		files := workflow.Files{}
		for name, data := range candidate.Files {
			files[name] = string(data)
		}
		// Turns below zero keep the steps of these checks apart from those of the attempts.
		problems, err := ask.Check(ctx, -n, files)
		if err != nil {
			return nil, err
		}
		if len(problems) == 0 {
			return files, s.noteReused(ask, candidate.Entry)
		}
		slog.Debug("a stored answer fails today's checks", "place", ask.place, "answer", candidate.Ref)
		tried = append(tried, candidate.Ref)
	}
	return nil, nil
}

func readCandidate(path string) (*answers.Stored, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read a step's copy of a stored answer: %w", err)
	}
	ref, entry, err := answers.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &answers.Stored{Ref: ref, Entry: entry}, nil
}

// chooseCandidate records the best stored answer that the step has not tried as its nth, or returns nil.
func (s *steps) chooseCandidate(ctx context.Context, ask askStep, n int, tried []answers.Ref) (*answers.Stored, error) {
	found := s.answers().Find(ask.key)
	found = slices.DeleteFunc(found, func(stored answers.Stored) bool {
		barred := s.order.Plan.Force && !slices.Contains(s.order.Plan.ForceIDs, stored.Origin.Force)
		return barred || stored.Origin.Run == s.order.Run || slices.Contains(tried, stored.Ref)
	})
	if len(found) == 0 {
		return nil, nil
	}
	// A step that has begun to pay goes on with its own worker.
	if begun, err := ask.folder.Traces(); err != nil || len(begun) > 0 {
		return nil, err
	}
	elsewhere := func(stored answers.Stored) int {
		if stored.Origin.Place == string(ask.place) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(found, func(a, b answers.Stored) int { return cmp.Compare(elsewhere(a), elsewhere(b)) })
	for _, stored := range found {
		fits, err := stored.Fits(ctx, ask.view, looks.Roots{Source: s.Source(), Worktree: s.Worktree()})
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			slog.Warn("a stored answer cannot be compared with today's files", "answer", stored.Ref, "error", err)
			continue
		}
		if fits && s.takers.take(s.steps(), stored.Origin, ask.folder) {
			return &stored, s.recordCandidate(ask.candidate(n), stored)
		}
	}
	return nil, nil
}

func (s *steps) recordCandidate(path string, stored answers.Stored) error {
	if err := durable.WriteFile(path, stored.Bytes); err != nil {
		return fmt.Errorf("record the choice of a stored answer: %w", err)
	}
	s.answers().Touch(stored.Ref)
	return nil
}

// takers knows which step has taken the answers of which earlier step. A workflow that asks the same
// twice wants two opinions, so no two of its steps may share one.
type takers struct {
	mu sync.Mutex
	by map[earlierStep]turn.Folder
}

type earlierStep struct{ run, place string }

// take reports whether the step in folder may have an answer of that origin.
func (t *takers) take(steps string, origin answers.Origin, folder turn.Folder) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.by == nil {
		t.by = recordedTakers(steps)
	}
	earlier := earlierStep{origin.Run, origin.Place}
	t.by[earlier] = cmp.Or(t.by[earlier], folder)
	return t.by[earlier] == folder
}

// recordedTakers reads the choices of the run's earlier entries.
func recordedTakers(steps string) map[earlierStep]turn.Folder {
	by := map[earlierStep]turn.Folder{}
	for _, path := range inLiveSteps(steps, candidatePrefix+"*") {
		if stored, err := readCandidate(path); err == nil {
			by[earlierStep{stored.Origin.Run, stored.Origin.Place}] = turn.Folder(filepath.Dir(path))
		}
	}
	return by
}
