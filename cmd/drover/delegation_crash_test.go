package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drover-cli/drover/delegation"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// recoverFully plays the operator until nothing is left to do.
func (s team) recoverFully() {
	s.Await("recovery", func() bool {
		if s.Run("recover").Code == 0 {
			return true
		}
		s.Run("acknowledge", "--all")
		return false
	})
}

// checkOnce checks that each result reached its parent in one turn, and that a
// worker started again only in place of a launch that was acknowledged or
// waited for one.
func (s team) checkOnce(results int) {
	s.T.Helper()
	var launches, turns, replaced int
	carried := map[string]int{}
	for _, member := range s.sessions() {
		var shown session.Session
		s.Run("sessions", member.ID, "--json").Exits(0).Decode(&shown)
		if shown.Status != session.Answered {
			s.T.Errorf("unfinished: %+v", shown)
		}
		turns += len(shown.Turns)
		traces, err := turn.Folder(shown.Folder).Traces()
		if err != nil {
			s.T.Fatal(err)
		}
		for _, trace := range traces {
			launches++
			if trace.Settlement.End == launch.Abandoned || trace.Settlement.End == launch.Suspended {
				replaced++
				continue
			}
			prompt, _ := os.ReadFile(trace.Launch.Stdin())
			for _, word := range strings.Fields(string(prompt)) {
				carried[word]++
			}
		}
	}
	if starts := len(s.Lines("starts")); launches != turns+replaced || starts < turns || starts > launches {
		s.T.Errorf("%d turns took %d launches and %d starts, with %d replaced", turns, launches, starts, replaced)
	}
	records := s.delegations()
	for _, record := range records {
		if record.Status != delegation.Delivered || record.Error != "" || carried[record.ID] != 1 {
			s.T.Errorf("carried %d times: %+v", carried[record.ID], record)
		}
	}
	if len(records) != results {
		s.T.Errorf("%d delegations, want %d", len(records), results)
	}
	s.Run("doctor").Exits(0)
}

// Only the first pass of a crash point kills, and only once its folder exists.
// So they are armed at three moments, to reach those of the child and the delivery too.
func TestACrashAtAnyPointNeitherLosesNorRepeatsADelivery(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	for _, armer := range []string{"ask", "helper.1", "lead.2"} {
		attempt := func(t *testing.T, point string) team {
			s := newTeam(t, leadAndHelper, `lead.1) drover delegate helper a ;;
helper.1) gate lead-ended; `+armIf+`; echo result-a ;;
lead.2) `+armIf+` ;;`)
			unarmed := s.Env
			s.Env = append(s.Env, "ARMER="+armer, "DROVER_CRASH_DIR="+s.Path("crash"), "DROVER_CRASH_AT="+point)
			if armer == "ask" {
				s.Write("crash/trace", "")
			}
			asking := s.Start("ask", "lead", "Go.")
			s.Env = unarmed
			s.Await("the first turn's end", func() bool {
				all := s.sessions()
				_, crashed := os.Stat(s.Path("crash/crashed"))
				return crashed == nil || len(all) > 0 && all[0].Turns[0].Status == session.TurnAnswered
			})
			s.Write("lead-ended", "")
			asking.Finish()
			return s
		}
		t.Run(armer, func(t *testing.T) {
			t.Parallel()
			points := attempt(t, "").Lines("crash/trace")
			if !slices.Contains(points, "after commit settle delivery") {
				t.Fatalf("the points are %q", points)
			}
			for _, point := range slices.Compact(slices.Sorted(slices.Values(points))) {
				// The last worker arms the points while its keeper passes this one, so either may come first.
				// The armer helper.1 reaches it, at the same launch.
				if armer == "lead.2" && point == "after start worker" {
					continue
				}
				t.Run(point, func(t *testing.T) {
					t.Parallel()
					s := attempt(t, point)
					if _, err := os.Stat(s.Path("crash/crashed")); err != nil {
						t.Fatal("the point was not reached")
					}
					if len(s.sessions()) == 0 {
						s.started("")
						return
					}
					s.recoverFully()
					s.checkOnce(1)
				})
			}
		})
	}
}

const armIf = `if [ "$ARMER" = "$DROVER_AGENT.$DROVER_TURN" ]; then mkdir -p "$SANDBOX/crash"; fi`

// The sweep of runs covers launches, so this one keeps to the points of delegation.
func TestACrashInsideAnAnalysisNeitherLosesNorRepeatsADelivery(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	for _, step := range []string{
		"mark agents", "commit begin attempt", "commit dispatch", "commit settle prompt",
		"commit complete delegation", "commit claim delivery", "commit settle delivery",
	} {
		for _, point := range []string{"before " + step, "after " + step} {
			t.Run(point, func(t *testing.T) {
				t.Parallel()
				s := newTeam(t, leadAndHelper, "lead.1) drover delegate helper a ;;\nhelper.1) echo result-a ;;")
				s.Write("crash/trace", "")
				s.Env = append(s.Env, "DROVER_CRASH_DIR="+s.Path("crash"), "DROVER_CRASH_AT="+point)
				s.Run("analyse", s.Sources("a")[0])
				if s.Read("crash/crashed") == "" {
					t.Fatal("the point was not reached")
				}
				s.Run("resume").Exits(0)
				s.heard("result-a", 1)
				s.started("lead.1 helper.1 lead.2")
				s.checkOnce(1)
			})
		}
	}
}

func TestAnAnalysisDeliversOnceHoweverOftenItsPinnedChildIsKilled(t *testing.T) {
	t.Parallel()
	s := newTeam(t, leadAndHelper, `lead.1) gate open1; drover delegate helper a ;;
helper.1) gate open2; echo result-a ;;
lead.2) gate open3; echo done >report.md ;;`)
	analysis := s.Start("analyse", s.Sources("a")[0])
	for starts := 1; starts <= 3; starts++ {
		s.AwaitLines("starts", starts)
		_ = syscall.Kill(s.Processes(job.ChildRole)[0], syscall.SIGKILL)
		s.Write(fmt.Sprint("open", starts), "")
	}
	analysis.Finish().Exits(0)
	s.started("lead.1 helper.1 lead.2")
	s.checkOnce(1)
}

func TestDeliverySurvivesChaos(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := newTeam(t, threeLevels, `lead.1) for task in a b c; do drover delegate middle $task; done ;;
middle.1) drover delegate helper "$prompt"; drover delegate --wait helper "$prompt" ;;
helper.1) sleep 0.05; echo "result-$prompt" ;;`)
			s.detach()
			random, kills := rand.New(rand.NewPCG(seed, 0)), 0
			for range 25 {
				recovery := s.Start("recover")
				time.Sleep(time.Duration(random.IntN(80)) * time.Millisecond)
				role := []string{session.DriverRole, session.DriverRole, session.DriverRole, "__keep", ""}[random.IntN(5)]
				if pids := s.Processes(role); role == "" {
					drovertest.KillAll(s.State)
				} else if len(pids) > 0 && syscall.Kill(pids[random.IntN(len(pids))], syscall.SIGKILL) == nil {
					kills++
				}
				_ = recovery.Process.Kill()
				recovery.Finish()
				s.Run("acknowledge", "--all")
			}
			t.Logf("%d single kills", kills)
			s.recoverFully()
			s.checkOnce(6)
		})
	}
}
