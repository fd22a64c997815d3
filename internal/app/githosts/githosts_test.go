package githosts

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/backoff"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/state"
	"github.com/drover-cli/drover/internal/workspace/source"
)

func repository(name string) target.Target {
	return target.Target{Kind: target.Repository, Identity: "forge.test/" + name, Name: name}
}

// open returns holds whose host fails for the named repositories.
func open(dir string, kind model.HostFaultKind, failing ...string) *Holds {
	h := Open(state.Dir(dir))
	h.head = func(_ context.Context, t target.Target) (string, error) {
		if slices.Contains(failing, t.Name) {
			return "", &source.Unavailable{Reason: "no", HostFault: model.HostFault{Kind: kind}}
		}
		return "c0ffee", nil
	}
	return h
}

func fail(t *testing.T, h *Holds, name string, fault model.HostFault) model.Status {
	receipt := model.Receipt{}.Halted(&model.Halt{Code: model.GitHostHeld, HostFault: fault})
	return h.Judge(t.Context(), repository(name), time.Now(), receipt).Status
}

func TestOnlyAFaultOfTheWholeHostHolds(t *testing.T) {
	const held, stopped = model.Pending, model.Stopped
	for name, c := range map[string]struct {
		kind model.HostFaultKind
		// served says that an earlier command got "old" from the host.
		served  bool
		failing []string
		want    []model.Status
	}{
		"a limit":                   {model.HostLimited, true, []string{"a"}, []model.Status{held}},
		"a server error":            {model.HostFailing, false, []string{"a"}, []model.Status{held}},
		"a mistyped name":           {model.HostUnresolved, false, []string{"a", "b"}, []model.Status{stopped, stopped}},
		"a lost network":            {model.HostUnresolved, true, []string{"a", "old"}, []model.Status{held}},
		"a new host that is closed": {model.HostUnreached, false, []string{"a", "b"}, []model.Status{stopped, held}},
	} {
		dir := t.TempDir()
		if c.served {
			open(dir, "").Judge(t.Context(), repository("old"), time.Now(), model.Receipt{Revision: "c0ffee"})
		}
		h := open(dir, c.kind, c.failing...)
		for i, want := range c.want {
			got := fail(t, h, c.failing[i], model.HostFault{Kind: c.kind})
			if shown := len(InForce(state.Dir(dir))) > 0; got != want || shown != (want == held) {
				t.Errorf("%s: target %d is %s, want %s; a hold is shown: %t", name, i+1, got, want, shown)
			}
		}
	}
}

// probe has a repository probe, and returns the verdict after that.
func probe(t *testing.T, h *Holds, name string) Verdict {
	t.Helper()
	h.AllowProbes()
	if verdict, _ := h.Admit(t.Context(), repository(name), time.Time{}); verdict != Probing {
		t.Fatalf("a new command's verdict is %d, and it does not probe", verdict)
	}
	h.probes.Wait()
	if h.Held("forge.test") {
		return Wait
	}
	return Proceed
}

func TestABrokenRepositoryDoesNotKeepItsHostOnHold(t *testing.T) {
	fault := model.HostFault{Kind: model.HostFailing}
	h := open(t.TempDir(), fault.Kind, "broken")
	fail(t, h, "broken", fault)
	if probe(t, h, "broken") != Wait || probe(t, h, "sound") != Proceed {
		t.Fatalf("the holds are %+v", h.InForce())
	}
	for _, want := range []model.Status{model.Pending, model.Stopped} {
		if got := fail(t, h, "broken", fault); got != want || h.Held("forge.test") {
			t.Errorf("it is %s, want %s; the holds are %+v", got, want, h.InForce())
		}
	}
}

func TestWaitsGoOnDoublingIfOnlyTheProbesSucceed(t *testing.T) {
	fault := model.HostFault{Kind: model.HostLimited}
	h := open(t.TempDir(), "")
	for _, want := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
		fail(t, h, "a", fault)
		if got := h.InForce()[0].Backoff; got != want || probe(t, h, "a") != Proceed {
			t.Fatalf("the wait is %v, want %v", got, want)
		}
	}
}

func TestTargetsLeaveAHoldThatIsNotToBeWaitedFor(t *testing.T) {
	h := open(t.TempDir(), "")
	past := time.Now().Add(-time.Second)
	verdict := func(waitUntil time.Time) Verdict {
		verdict, _ := h.Admit(t.Context(), repository("a"), waitUntil)
		return verdict
	}
	fail(t, h, "a", model.HostFault{Kind: model.HostLimited, RetryAt: time.Now().Add(time.Hour)})
	if verdict(time.Time{}) != Wait || verdict(past) != Leave {
		t.Error("only a command that is not to wait leaves an hour's hold")
	}
	h.hosts["forge.test"].Hold.Since = time.Now().Add(-2 * backoff.Patience)
	if verdict(time.Time{}) != Leave {
		t.Error("a hopeless hold is waited for")
	}
}
