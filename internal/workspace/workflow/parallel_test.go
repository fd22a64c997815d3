package workflow_test

import (
	"errors"
	"maps"
	"runtime"
	"testing"

	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// A step is known by its place. Here the first branch cannot finish before the last has.
func TestPlacesDoNotDependOnFinishingOrder(t *testing.T) {
	last := make(chan struct{})
	h := &host{run: func(_ workflow.Place, run workflow.Run) (workflow.RunResult, error) {
		switch run.Argv[0] {
		case "slow":
			<-last
		case "last":
			close(last)
		}
		return workflow.RunResult{Stdout: run.Argv[0]}, nil
	}}
	got, err := analyse(t, h, `same = lambda: ask("same", "p", ["a"], check = lambda files: run(["lint"]).stderr)["a"]
same()
values = parallel([lambda: run(["slow"]).stdout, lambda: parallel([same, same]), 
lambda: [same(), run(["last"]).stdout]])
return {"r": json.encode(values + [same()])}`)
	if err != nil || got.Files["r"] != `["slow",["2/1/1/0/1","2/1/1/1/1"],["2/2/1","last"],"3"]` {
		t.Fatalf("got %v, %v", got, err)
	}
	want := map[workflow.Place]string{"2/0/1": "slow", "2/2/2": "last"}
	for _, place := range []workflow.Place{"1", "2/1/1/0/1", "2/1/1/1/1", "2/2/1", "3"} {
		want[place], want[place+"/check-1/1"] = "same", "lint"
	}
	if !maps.Equal(h.steps, want) {
		t.Errorf("the steps were %v", h.steps)
	}
}

func TestAllBranchesSettleBeforeAFailure(t *testing.T) {
	first, second := errors.New("first"), errors.New("second")
	failed := make(chan struct{})
	h := &host{run: func(place workflow.Place, _ workflow.Run) (workflow.RunResult, error) {
		if place == "1/2/1" {
			close(failed)
			return workflow.RunResult{}, second
		}
		<-failed
		if place == "1/0/1" {
			return workflow.RunResult{}, first
		}
		return workflow.RunResult{}, nil
	}}
	_, err := analyse(t, h, "f = lambda: [run(['x']), run(['x'])]\nparallel([f, f, f])\nrun(['never'])")
	if !errors.Is(err, first) || !errors.Is(err, second) || err.Error() != "first\nsecond" {
		t.Errorf("got %v", err)
	}
	want := map[workflow.Place]string{"1/0/1": "x", "1/1/1": "x", "1/1/2": "x", "1/2/1": "x"}
	if !maps.Equal(h.steps, want) {
		t.Errorf("the steps were %v", h.steps)
	}
}

func TestThousandsOfBranchesShareValuesOnFewGoroutines(t *testing.T) {
	bound := runtime.NumGoroutine() + 400
	h := &host{run: func(workflow.Place, workflow.Run) (workflow.RunResult, error) {
		runtime.Gosched()
		if runtime.NumGoroutine() > bound {
			return workflow.RunResult{}, errors.New("too many goroutines")
		}
		return workflow.RunResult{}, nil
	}}
	_, err := analyse(t, h, `shared = {"list": [1, 2], "set": set([1]), "argv": ["x"], "inputs": {"a": "b"}}
def leaf():
  run(shared["argv"], shared["inputs"])
  return [[x for x in shared[key]] for key in shared] + [json.encode(shared["list"]), target.params]
parallel([lambda: parallel([leaf] * 4)] * 1000)`)
	if err != nil || len(h.steps) != 4000 {
		t.Fatalf("got %.200v after %d steps", err, len(h.steps))
	}
}

func TestGlobalsAreFrozen(t *testing.T) {
	p := mustLoad(t, workflow.Files{"workflow.star": "seen = []\ndef analyse(t): parallel([lambda: seen.append(1)])"})
	_, err := p.Analyse(t.Context(), &host{}, workflow.Target{})
	wantError(t, err, "workflow.star:2: ", "frozen")
}

// The Starlark library overflows the Go stack when it freezes such a function.
func TestNestedFunctionThatCallsItself(t *testing.T) {
	const count = "def count(n = 3): return 1 + count(n - 1) if n else 0\n"
	got, err := analyse(t, &host{}, count+`return {"r": str(parallel([count, lambda: count(1)]))}`)
	if err != nil || got.Files["r"] != "[3, 1]" {
		t.Errorf("got %v, %v", got, err)
	}
	_, err = analyse(t, &host{}, count+"all = [count]\nparallel([lambda: all[0]()])")
	wantError(t, err, "workflow.star:4: ", "count calls itself")
}
