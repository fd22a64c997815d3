package app

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
)

func TestChoose(t *testing.T) {
	at := func(status model.Status) Subject { return Subject{Identity: "x", Recorded: status, Shown: status} }
	doubted := Subject{Identity: "x", Recorded: model.Running, Shown: model.Attention}
	silent := Subject{Identity: "x", Recorded: model.Running, Shown: model.Running, Unreachable: true}
	for name, c := range map[string]struct {
		decision      model.Transition
		named         bool
		runs          []Subject
		due, reported int
		refusal       string
	}{
		"all skips what does not fit": {model.Retry, false, []Subject{at(model.Failed), at(model.Integrated)}, 1, 1, ""},
		"one method is enough":        {model.Retry, true, []Subject{at(model.Integrated), at(model.Stopped)}, 1, 2, ""},
		"twice is no error":           {model.Cancel, true, []Subject{at(model.Stopped)}, 0, 1, ""},
		"cancel a running run":        {model.Cancel, true, []Subject{at(model.Running)}, 1, 1, ""},
		"cancel a run in doubt":       {model.Cancel, true, []Subject{doubted}, 1, 1, ""},
		"acknowledge a run in doubt":  {model.Acknowledge, true, []Subject{doubted}, 1, 1, ""},
		"acknowledge a silent host":   {model.Acknowledge, false, []Subject{silent}, 1, 1, ""},
		"retry on a silent host":      {model.Retry, true, []Subject{silent}, 0, 0, "so there is nothing to retry"},
		"the decision that fits":      {model.Retry, true, []Subject{doubted}, 0, 0, "then `drover-fleet acknowledge`"},
	} {
		t.Run(name, func(t *testing.T) {
			var names Names
			if c.named {
				names.Targets = []string{"x"}
			}
			program := model.Program{Name: "drover-fleet"}
			got, err := Choose(program, c.decision, names, c.runs, func(s Subject) Subject { return s })
			if (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Fatalf("got the error %v, want %q", err, c.refusal)
			}
			if len(got.Due) != c.due || len(got.Reported) != c.reported {
				t.Errorf("got %+v, want %d due and %d reported", got, c.due, c.reported)
			}
		})
	}
}

func TestResolver(t *testing.T) {
	run := func(id, identity, method string) model.Run {
		plan := &model.Plan{Method: model.Method{Name: method}}
		return model.Run{ID: id, Plan: plan, Target: target.Target{Identity: identity, Name: "name of " + id}}
	}
	resolver := Resolver{Index: RunList{
		run("r1", "example.com/a/api-docs", "review"),
		run("r2", "example.com/a/api", "review"),
		run("r3", "example.com/a/api", "inventory"),
	}}
	for _, c := range []struct{ name, method, want string }{
		{"https://example.com/a/api.git", "", "r3 r2"},
		{"api", "review", "r2"},
		{"DOCS", "", "r1"},
		{"r1", "", "r1"},
		{"Name Of r1", "", "r1"},
		{"example", "", "ambiguous"},
		{"docs", "inventory", "unknown"},
		{"", "", "unknown"},
	} {
		runs, err := resolver.FindAll(t.Context(), Names{Targets: []string{c.name}, Method: c.method, Dir: t.TempDir()})
		var got []string
		for _, run := range runs {
			got = append(got, run.ID)
		}
		if errors.Is(err, ErrUnknownTarget) {
			got = append(got, "unknown")
		} else if err != nil && strings.Contains(err.Error(), "is ambiguous") {
			got = append(got, "ambiguous")
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q under %q: got %v and %v, want %s", c.name, c.method, got, err, c.want)
		}
	}
}
