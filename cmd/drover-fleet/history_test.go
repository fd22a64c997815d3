package main

import (
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/drover-cli/drover/internal/backend/fleet/cluster"
	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/model"
)

func historiesStayShortAndARunOutlastsThem(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+gated+reports, "")
	r.host("a", 1)
	submitter := r.Start("batch", r.list("x"), "--json")
	r.pid("x", "a")
	name := r.GitIn(r.Path("origin.git"), "rev-parse", "refs/drover/fleet")[:16]
	server := cluster.Server{
		"TEMPORAL_ADDRESS":     s.address(),
		"TEMPORAL_NAMESPACE":   "default",
		"TEMPORAL_CONFIG_FILE": r.Path("home/.gitconfig"),
	}
	b, err := cluster.Dial(t.Context(), server, name, false, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	var key string
	r.Await("the index", func() bool {
		return b.List(t.Context(), func(record workflows.Record) { key = record.Key() }) == nil && key != ""
	})

	// Each change adds at least three events.
	const changes = 160
	var callers errgroup.Group
	callers.SetLimit(16)
	for range changes {
		callers.Go(func() error {
			_, err := b.Tell(t.Context(), workflows.News{Begin: &workflows.Beginning{}})
			if err != nil {
				return err
			}
			_, err = b.Change(t.Context(), key, workflows.Command{Verb: workflows.Call})
			return err
		})
	}
	if err := callers.Wait(); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{"control", key} {
		described, err := b.Describe(t.Context(), id)
		if events := described.GetWorkflowExecutionInfo().GetHistoryLength(); err != nil || events > 400 {
			t.Errorf("%s has %d events: %v", id, events, err)
		}
	}
	if control, err := b.Control(t.Context()); err != nil || control.Invocation <= changes {
		t.Errorf("the control has seen %d commands: %v", control.Invocation, err)
	}
	r.want("running", r.Status().Counts[model.Running], 1)
	r.Write("open", "")
	finished(r.Sandbox, submitter, 0, "1 integrated")
	r.wantStarts("x")
}
