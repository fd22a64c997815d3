package model

import (
	"os"
	"regexp"
	"slices"
	"testing"
	"time"
)

// Each transition is tried from every status: it must happen just where the table says.
func TestTransitionsFollowTheTable(t *testing.T) {
	now := time.Now()
	transitions := map[Transition]func(*Run){
		Claim:       func(r *Run) { r.Claim(1, now) },
		Settle:      func(r *Run) { r.Settle(Receipt{Status: Failed}, now) },
		Acknowledge: func(r *Run) { r.Acknowledge() },
		Retry:       func(r *Run) { r.Retry() },
		Cancel:      func(r *Run) { r.Cancel() },
		Discard:     func(r *Run) { r.Discard("gone") },
		Integrate: func(r *Run) {
			r.Integration = Waiting
			r.RecordIntegration(Verdict{Commit: "c"})
		},
		Republish: func(r *Run) {
			r.Integration = Committed
			r.Republish()
		},
	}
	for name, rule := range Rules {
		for _, from := range Statuses {
			run := Run{Plan: &Plan{}, Latest: true, Status: from}
			transitions[name](&run)
			allowed := slices.Contains(rule.From, from)
			if allowed && !slices.Contains(rule.To, run.Status) || !allowed && run.Status != from {
				t.Errorf("%s took a run from %s to %s", name, from, run.Status)
			}
		}
	}
}

func TestNoTransitionRevivesASupersededOrCleanedRun(t *testing.T) {
	if superseded := (Run{Status: Pending}); superseded.Claim(1, time.Now()) {
		t.Error("a superseded run was claimed")
	}
	for _, run := range []Run{{Status: Stopped}, {Status: Stopped, Latest: true, Cleaned: true}} {
		if run.Retry() {
			t.Errorf("%+v was retried", run)
		}
	}
}

func TestAReceiptLeavesThePublicationDueOrWithheld(t *testing.T) {
	tests := []struct {
		name        string
		before      Integration
		noIntegrate bool
		receipt     Receipt
		status      Status
		after       Integration
	}{
		{"published", Unpublished, false, Receipt{Status: Published}, Published, Waiting},
		{"under --no-integrate", Unpublished, true, Receipt{Status: Published}, Published, Withheld},
		{"audit interrupted", Unpublished, false, Receipt{Status: Attention, Published: true}, Attention, Waiting},
		{"audit finished after the commit", Committed, false, Receipt{Status: Published}, Integrated, Committed},
		{"audit finished after a refusal", Refused, false, Receipt{Status: Published}, Published, Waiting},
		{"stopped", Unpublished, false, Receipt{Status: Stopped}, Stopped, Unpublished},
	}
	for _, test := range tests {
		run := Run{Plan: &Plan{NoIntegrate: test.noIntegrate}, Status: Running, Integration: test.before}
		run = run.Ending(test.receipt)
		if run.Status != test.status || run.Integration != test.after {
			t.Errorf("%s: the run is %s and its publication %q", test.name, run.Status, run.Integration)
		}
	}
}

func TestTheDiagramShowsEveryTransition(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	drawn := map[[2]Status]bool{}
	for _, arrow := range regexp.MustCompile(`(\w+) --> (\w+)`).FindAllStringSubmatch(string(page), -1) {
		drawn[[2]Status{Status(arrow[1]), Status(arrow[2])}] = true
	}
	for name, rule := range Rules {
		for _, from := range rule.From {
			for _, to := range rule.To {
				// The text below the diagram describes clean.
				if name != Discard && !drawn[[2]Status{from, to}] {
					t.Errorf("the diagram lacks %s from %s to %s", name, from, to)
				}
			}
		}
	}
}
