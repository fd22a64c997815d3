package run

import (
	"context"
	"log/slog"
	"slices"

	"github.com/drover-cli/drover/internal/engine/answers"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// keep stores the files of an attempt, and returns their entry. Only a disk fault in the store stops the
// run, whose own folder has the answer too.
func (s *steps) keep(ctx context.Context, ask askStep, t turn.Turn, files workflow.Files) (answers.Entry, error) {
	attempt := t.Label.Attempt
	// An answer that is paid for is kept even if the run was cancelled just now.
	traces, err := s.launchesUpTo(context.WithoutCancel(ctx), ask, attempt)
	if err != nil {
		return answers.Entry{}, err
	}
	m := s.order.Plan.Method
	profile := answers.Answerer(m, ask.Role, ask.Agent)
	entry := answers.Entry{
		Key: ask.key, Target: s.order.Target.Identity, View: ask.view, Files: map[string][]byte{},
		Origin: answers.Origin{
			Run: s.order.Run, Place: string(ask.place), Role: ask.Role, Attempt: attempt,
			Profile: profile.Name, Harness: profile.Settings.Harness, Model: profile.Settings.Model,
			Settings: answers.SettingsDigest(m, profile), Agent: ask.Agent,
			Revision: s.source.Revision, Force: s.order.Plan.ForceID(), Usage: turn.Total(traces),
		},
	}
	for _, trace := range traces {
		if trace.Settlement.At.After(entry.Origin.At) {
			entry.Origin.At = trace.Settlement.At.UTC()
		}
	}
	for name, text := range files {
		entry.Files[name] = []byte(text)
	}
	entry.Masked, err = turn.Maskings(traces)
	if err != nil || !s.sharesAnswers() {
		return entry, err
	}
	entry.Quoted = s.quoted(ask.Ask)
	entry.Looks = s.runner.Looks(ctx, t)
	_, err = s.answers().Put(entry)
	if model.IsDiskFault(err) {
		return entry, err
	}
	if err != nil {
		slog.Warn("an answer could not be stored", "error", err)
		s.Print("drover: the answer of " + ask.Role + " is not kept for later runs: " + err.Error())
	}
	return entry, nil
}

// launchesUpTo lists the launches that led to an attempt's answer, with those of the agents that it delegated to.
func (s *steps) launchesUpTo(ctx context.Context, ask askStep, attempt int) ([]turn.Trace, error) {
	folders := []turn.Folder{ask.folder}
	if ask.Agent != "" {
		sessions := session.In(s.State())
		defer sessions.Close()
		var err error
		folders, err = sessions.Folders(ctx, ask.session)
		if err != nil {
			return nil, err
		}
	}
	traces, err := turn.TracesIn(folders)
	if err != nil {
		return nil, err
	}
	// A replay finds the later attempts on record as well.
	later := slices.IndexFunc(traces, func(trace turn.Trace) bool {
		return trace.Folder() == ask.folder && trace.Reservation.Attempt > attempt
	})
	if later >= 0 {
		traces = traces[:later]
	}
	return traces, nil
}
