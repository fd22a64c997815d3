package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
)

func TestCrashAroundAStoredAnswer(t *testing.T) {
	t.Parallel()
	for _, point := range []string{
		"before write candidate-1", "after write candidate-1",
		"before store answer", "before rename answer", "after store answer",
	} {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigOneStep, "")
			source := r.folders("a")[0]
			r.Run("analyse", source).Exits(0)
			r.Commit(map[string]string{"methods/m/workflow.star": rigTwoSteps})
			c := r.crashAt(crashSite{point: point, powerCut: true})
			if !c.run("analyse", source) {
				t.Fatal("the point was not reached")
			}
			c.recover()
			// Both answers are in the store by now.
			r.Commit(map[string]string{"methods/m/workflow.star": rigTwoSteps + "# A comment.\n"})
			if got := r.Run("analyse", source, "--json").Summary().Targets[0]; got.Status != model.Integrated {
				t.Errorf("it ended %s: %s", got.Status, got.Reason)
			}
			if got := r.started(); !slices.Equal(got, []string{"a draft", "a review"}) {
				t.Errorf("started %s", strings.Join(got, ", "))
			}
		})
	}
}

func TestAnAnswerThatNoChildSawOutlivesItsCancelledRun(t *testing.T) {
	t.Parallel()
	asAgent := strings.Replace(rigTwoSteps, `step("draft")`, `step("draft", agent = "lead")`, 1)
	for name, c := range map[string]struct {
		workflow string
		cleaned  bool
	}{
		"replaced": {rigTwoSteps, false}, "cleaned": {rigTwoSteps, true},
		"an agent's, replaced": {asAgent, false}, "an agent's, cleaned": {asAgent, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.workflow, "[agents.lead]\n")
			r.finishDraftUnseen()
			r.Run("cancel", "--all").Exits(0)
			if c.cleaned {
				r.Run("clean", "a").Exits(0)
			}
			r.Commit(map[string]string{"methods/m/workflow.star": c.workflow + "# A comment.\n"})
			r.wantStatuses(r.analyse(1, "a").Finish().Exits(0).Summary(), "integrated")
			r.wantStarts("a draft", "a review")
			r.Run("doctor").Exits(0)
		})
	}
}
