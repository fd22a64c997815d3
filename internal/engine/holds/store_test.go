package holds

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/engine/ledger"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/backoff"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// twoWorkspaces are one user's.
func twoWorkspaces(t *testing.T) (Store, Store) {
	root := t.TempDir()
	open := func(name string) Store {
		dir := state.Dir(filepath.Join(root, "workspaces", name))
		must(t, dir.Create())
		l := ledger.In(string(dir))
		t.Cleanup(func() { must(t, l.Close()) })
		return In(dir, l)
	}
	return open("a"), open("b")
}

func limit(t *testing.T, s Store) {
	must(t, s.Meet(Refusal{
		Key: "k", Profile: "p", Cause: model.HeldForUsageLimit, Launched: time.Now(), ResetAt: time.Now().Add(time.Hour),
	}))
}

func applicant(launch string, patient bool) Applicant {
	return Applicant{Key: "k", Launch: launch, Profile: "q", Patient: func() (bool, error) { return patient, nil }}
}

// admitted returns the pass of a launch that is in line at place, or nil if it has to wait.
func admitted(t *testing.T, s Store, launch string, place *lease.Lease) *Pass {
	pass, _, err := s.try(applicant(launch, true), place)
	must(t, err)
	return pass
}

func inLine(t *testing.T, s Store, since int64) *lease.Lease {
	place, err := s.joinLine(t.Context(), Applicant{Key: "k", Since: time.Unix(since, 0)})
	must(t, err)
	t.Cleanup(func() { removeLease(place) })
	return place
}

func shown(t *testing.T, s Store) []model.Hold {
	list, err := s.Shown(t.Context())
	must(t, err)
	return list
}

func TestAHoldBindsEveryWorkspaceAndIsShownWhereItIsMet(t *testing.T) {
	a, b := twoWorkspaces(t)
	limit(t, a)
	if list := shown(t, b); len(list) > 0 {
		t.Errorf("a workspace that it has not held up shows %v", list)
	}
	_, err := b.Admit(t.Context(), applicant("1", false))
	if halt, ok := errors.AsType[*model.Halt](err); !ok || halt.Code != model.UsageLimit || b.Waiting("k") {
		t.Errorf("error %v; still waiting: %t", err, b.Waiting("k"))
	}
	if list := shown(t, b); len(list) != 1 || list[0].Profile != "q" {
		t.Errorf("the workspace shows %v, want the hold under its own profile", list)
	}
	if admitted, err := b.Admit(t.Context(), Applicant{Key: "another", Launch: "2"}); err != nil || admitted.Probe {
		t.Errorf("another key is held: %v", err)
	}
	must(t, b.AllowProbes(t.Context()))
	if len(shown(t, a)) != 1 || len(shown(t, b)) != 0 {
		t.Errorf("after a new command in the second, the workspaces show %v and %v", shown(t, a), shown(t, b))
	}
}

func TestANewCommandLetsTheOldestLaunchProbeOnce(t *testing.T) {
	a, b := twoWorkspaces(t)
	limit(t, a)
	younger, older, elsewhere := inLine(t, a, 10), inLine(t, a, 9), inLine(t, b, 11)
	if admitted(t, a, "older", older) != nil {
		t.Fatal("a launch probes before the reset")
	}
	must(t, a.AllowProbes(t.Context()))
	if admitted(t, a, "younger", younger) != nil {
		t.Fatal("the younger launch went first")
	}
	probe := admitted(t, a, "older", older)
	if probe == nil || !probe.Probe {
		t.Fatal("the older launch may not probe")
	}
	if admitted(t, b, "elsewhere", elsewhere) != nil {
		t.Error("two workspaces probe at once")
	}
	limit(t, a)
	probe.EndProbe()
	probe.Leave()
	if admitted(t, b, "elsewhere", elsewhere) != nil {
		t.Error("a launch probes a hold that was just renewed")
	}
}

func TestFewerLaunchesWorkAfterARateLimitAndMoreAfterEachAnswer(t *testing.T) {
	s, _ := twoWorkspaces(t)
	place := inLine(t, s, 1)
	// fill starts launches until one has to wait, and ends them again after then.
	fill := func(then func()) (started int) {
		for _, launch := range []string{"1", "2", "3", "4"} {
			if pass := admitted(t, s, launch, place); pass != nil {
				defer pass.Leave()
				started++
			}
		}
		then()
		return started
	}
	fill(func() { must(t, s.Meet(Refusal{Key: "k", Cause: model.HeldForRateLimit, Launched: time.Now()})) })
	for _, want := range []int{2, 3, 4} {
		must(t, s.Replied("k", time.Now(), time.Now()))
		list := shown(t, s)
		if got := fill(func() {}); got != want || want < 4 && list[0].AtOnce != want || want == 4 && len(list) > 0 {
			t.Fatalf("%d launches at once, want %d; shown: %v", got, want, list)
		}
	}
}

func TestEvenAPatientLaunchGivesUpAfterADayOfProbes(t *testing.T) {
	s, _ := twoWorkspaces(t)
	now := time.Now()
	wait := backoff.Wait{Since: now.Add(-backoff.Patience - time.Second), Renewed: now, Until: now.Add(time.Hour)}
	_, err := s.Swap(t.Context(), Hold{}, Hold{Key: "k", Cause: model.HeldForOutage, Message: "no route", Wait: wait})
	must(t, err)
	if _, err := s.Admit(t.Context(), applicant("1", true)); err == nil || !strings.Contains(err.Error(), "no route") {
		t.Errorf("error %v", err)
	}
}

func TestAnOutdatedViewSwapsNothing(t *testing.T) {
	s, other := twoWorkspaces(t)
	old := Hold{Key: "k", Profile: "p", Wait: backoff.Wait{Renewed: time.Unix(1, 0), Until: time.Unix(2, 0)}}
	if swapped, err := s.Swap(t.Context(), Hold{}, old); err != nil || !swapped {
		t.Fatal(swapped, err)
	}
	limit(t, s)
	if swapped, err := s.Swap(t.Context(), old, Hold{}); err != nil || swapped {
		t.Errorf("the renewed hold was removed: %t, %v", swapped, err)
	}
	if swapped, err := other.Swap(t.Context(), Hold{}, old); err != nil || swapped || len(shown(t, other)) != 1 {
		t.Errorf("another workspace's fleet replaced the renewed hold: %t, %v", swapped, err)
	}
}

func TestAnOlderChildsHoldIsShownAndANewCommandEndsIt(t *testing.T) {
	s, _ := twoWorkspaces(t)
	until := time.Now().Add(time.Hour)
	_, err := s.Swap(t.Context(), Hold{}, Hold{Profile: "p", Wait: backoff.Wait{Until: until}})
	must(t, err)
	if list := shown(t, s); len(list) != 1 || list[0].Cause != model.HeldForUsageLimit || !list[0].Until.Equal(until) {
		t.Errorf("shown: %v", list)
	}
	must(t, s.AllowProbes(t.Context()))
	if list := shown(t, s); len(list) > 0 {
		t.Errorf("shown: %v", list)
	}
}
