package fleet

import (
	"fmt"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/backend/fleet/workflows"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func record(status model.Status, change func(*workflows.Record)) workflows.Record {
	r := workflows.Record{Run: model.Run{
		ID: "run", Status: status, Plan: &model.Plan{}, Target: target.Target{Identity: "example.com/a/b"},
	}}
	if change != nil {
		change(&r)
	}
	return r
}

func knowing(r workflows.Record) *Fleet {
	f := &Fleet{clone: "ours", records: map[string]workflows.Record{}}
	f.learn(r)
	return f
}

func TestUptimeStartsAgainAtEverySignOfARestart(t *testing.T) {
	var up uptime
	start := time.Now()
	for _, look := range []struct{ second, outages, want int }{
		{0, 0, 0}, {8, 0, 8}, {16, 0, 16},
		{17, 1, 0}, {20, 1, 3}, // a call failed
		{40, 1, 0}, {41, 1, 1}, // a call was slow
	} {
		got := up.look(start.Add(time.Duration(look.second)*time.Second), int64(look.outages))
		if got != time.Duration(look.want)*time.Second {
			t.Errorf("at %d s it is %s, want %d s", look.second, got, look.want)
		}
	}
}

func TestAnInvocationWaitsForWhatCanStillHappen(t *testing.T) {
	called := func(r *workflows.Record) { r.Called = true }
	silent := func(r *workflows.Record) { r.Unreachable = true }
	for name, c := range map[string]struct {
		record workflows.Record
		paused string
		waited time.Duration
		atRest bool
	}{
		"finished":              {record(model.Integrated, nil), "", 0, true},
		"running":               {record(model.Running, nil), "", time.Hour, false},
		"running under a pause": {record(model.Running, nil), "why", time.Hour, false},
		"waiting for a host":    {record(model.Pending, called), "", time.Hour, false},
		"just paused":           {record(model.Pending, called), "why", 0, false},
		"paused":                {record(model.Pending, called), "why", pauseSettles, true},
		"briefly silent":        {record(model.Running, silent), "", 0, false},
		"paused, just silent":   {record(model.Running, silent), "why", pauseSettles, false},
		"paused and silent":     {record(model.Running, silent), "why", pausedPatience, true},
		"long silent":           {record(model.Running, silent), "", hostPatience, true},
	} {
		since := time.Now().Add(-c.waited)
		in := invocation{fleet: knowing(c.record), pausedSince: since, silentSince: since}
		if got := in.atRest(workflows.Control{Paused: c.paused}); got != c.atRest {
			t.Errorf("%s: at rest is %v", name, got)
		}
	}
}

func TestWhichResultsAnInvocationIntegrates(t *testing.T) {
	for _, c := range []struct {
		integration             model.Integration
		wantedBy                string
		withholds, refused, due bool
	}{
		{integration: model.Waiting, due: true},
		{integration: model.Waiting, withholds: true},
		{integration: model.Waiting, refused: true},
		{integration: model.Withheld},
		{integration: model.Committed, wantedBy: "theirs"},
		{integration: model.Committed, wantedBy: "ours", due: true},
	} {
		r := record(model.Published, func(r *workflows.Record) {
			r.Tree = "tree"
			r.Integration = c.integration
			r.Wanted = []workflows.Want{{Clone: c.wantedBy}}
		})
		in := invocation{fleet: knowing(r), withholds: c.withholds}
		if c.refused {
			in.fleet.refused = map[string]string{r.ID: "why"}
		}
		if got := in.due(r); got != c.due {
			t.Errorf("%+v: due is %v", c, got)
		}
	}
}

func TestAStaleRecordDoesNotReplaceANewerOne(t *testing.T) {
	f := knowing(record(model.Running, func(r *workflows.Record) { r.Version = 2 }))
	f.learn(record(model.Pending, func(r *workflows.Record) { r.Version = 1 }))
	if got := f.pick(anyRecord)[0].Status; got != model.Running || f.version != 1 {
		t.Errorf("it is %s, after %d changes", got, f.version)
	}
}

func TestEvidenceIsAskedOfTheHostThatMadeTheResult(t *testing.T) {
	current := record(model.Current, func(r *workflows.Record) {
		r.Host = "checker"
		r.Origin = "earlier"
		r.Last = &workflows.Made{Basis: model.Basis{Run: "earlier"}, Host: "author"}
	})
	anew := current
	anew.Origin = ""
	if got := fmt.Sprint(evidenceHost(current), " ", evidenceHost(anew)); got != "author checker" {
		t.Error(got)
	}
}

func TestAFleetAtWorkAcceptsAResume(t *testing.T) {
	running := record(model.Running, nil)
	summary := knowing(running).summary([]workflows.Record{running}, workflows.Control{})
	if !summary.Controlled || summary.RefusesResume() {
		t.Errorf("it is at work: %v, and refuses a resume: %v", summary.Controlled, summary.RefusesResume())
	}
}
