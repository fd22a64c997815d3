package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// acknowledge clears every doubt, so that the next entry goes on.
func (r records) acknowledge(ctx context.Context, useAnswer bool) error {
	traces, err := turn.Traces(r.steps())
	if err != nil {
		return err
	}
	if err := turn.Acknowledge(traces, useAnswer); err != nil {
		return err
	}
	err = r.withSessions(func(sessions *session.Registry, run string) error {
		for _, step := range r.mismatched() {
			if err := sessions.ForgetStep(ctx, run, turn.Folder(filepath.Join(r.steps(), step))); err != nil {
				return err
			}
		}
		return sessions.AcknowledgeRun(ctx, run)
	})
	if err != nil {
		return err
	}
	for _, step := range r.mismatched() {
		// The old step stays as evidence, and its cost stays in the run's.
		dir := filepath.Join(r.steps(), step)
		aside := fmt.Sprintf("%s%s%d", dir, supersededMark, time.Now().Unix())
		if err := durable.Rename(dir, aside); err != nil {
			return err
		}
		if err := os.Remove(filepath.Join(aside, mismatchMark)); err != nil {
			return fmt.Errorf("clear the mismatch of step %s: %w", step, err)
		}
	}
	if err := r.Scope().UnmarkDoubt(); err != nil {
		return err
	}
	if !r.auditInterrupted() {
		return nil
	}
	if err := os.Remove(r.auditing()); err != nil {
		return fmt.Errorf("clear the interrupted audit: %w", err)
	}
	return durable.Sync(r.Evidence())
}

// acknowledgeLaunches is the part of acknowledge that is safe beside a child at
// work, since a launch has a lock of its own.
func (r records) acknowledgeLaunches(useAnswer bool) error {
	traces, err := turn.Traces(r.steps())
	if err != nil {
		return err
	}
	if turn.Doubt(traces) == nil {
		return errors.New("its other workers are still at work; " +
			"acknowledge when they have ended, or `cancel` them")
	}
	return turn.Acknowledge(traces, useAnswer)
}
