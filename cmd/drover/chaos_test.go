package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

var (
	chaosKills = flag.Int("kills", 40, "how many kills the chaos test makes")
	chaosSeed  = flag.Uint64("seed", 1, "the seed of the chaos test's choice of victims and pauses")
)

const (
	chaosJobs    = 3
	chaosTargets = 5
	// killsPerRound lets every batch finish in the end.
	killsPerRound = 20
	// chaosHook gives workers some length, and each a descendant in a session of its own.
	chaosHook = `setsid sleep 600 </dev/null >/dev/null 2>&1 &
sleep 0.0$(($$ % 9))`
)

// The victims that are not a hidden role.
const (
	theController = "controller"
	theMachine    = "machine"
)

func TestChaos(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	for stream, victims := range [][]string{
		{theController, job.ChildRole},
		{theController, job.ChildRole, launch.KeeperRole, launch.KeeperRole, theMachine},
	} {
		t.Run([]string{"resume is enough", "every level"}[stream], func(t *testing.T) {
			t.Parallel()
			tally := chaosTally{kills: map[string]int{}}
			for round := 0; tally.total < *chaosKills/2 && !t.Failed(); round++ {
				t.Run(fmt.Sprint("round ", round), func(t *testing.T) {
					c := &chaos{
						rig: newRig(t, rigEverything, rigInstall), tally: &tally, victims: victims,
						random: rand.New(rand.NewPCG(*chaosSeed, uint64(2*round+stream))), orphaned: map[string]bool{},
					}
					c.play(min(killsPerRound, *chaosKills/2-tally.total))
				})
			}
			t.Logf("seed %d: %+v", *chaosSeed, tally)
		})
	}
	t.Run("the user's git", chaosWithTheUsersGit)
}

type chaosTally struct {
	total                                         int
	kills                                         map[string]int
	targets, starts, replaced, audits, mostAtOnce int
}

// chaos is one batch under fire.
type chaos struct {
	*rig
	tally   *chaosTally
	victims []string
	random  *rand.Rand
	// orphaned are the launches whose keepers were killed. No other may come into doubt.
	orphaned   map[string]bool
	childDied  bool
	controller *drovertest.Process
	over       chan struct{}
}

func (c *chaos) play(kills int) {
	c.Write("hook", chaosHook)
	add := []string{"add", c.remote("remote")}
	for i := range chaosTargets - 1 {
		add = append(add, c.folders(fmt.Sprint("t", i))...)
	}
	c.Run(add...).Exits(0)
	for idle := 0; c.operate(); {
		if kills == 0 {
			c.Await("the controller to end", c.idle)
			idle++
			if idle > 2*chaosTargets {
				c.T.Fatalf("resume gets no further: %+v", c.Status())
			}
			continue
		}
		time.Sleep(time.Duration(c.random.IntN(150)) * time.Millisecond)
		c.wantNoneOutlivesItsLaunch()
		// Waiting for the victim keeps the controller, which is always there, from taking most kills.
		victim, struck := c.victims[c.random.IntN(len(c.victims))], false
		c.Await("a victim", func() bool { struck = c.strike(victim); return struck || c.idle() })
		if struck {
			kills--
			c.tally.total++
			c.tally.kills[victim]++
		}
	}
	c.wantNoneOutlivesItsLaunch()
	c.wantSound(chaosTargets)
	most := c.mostRunsAtOnce()
	if most > chaosJobs {
		c.T.Errorf("%d runs had workers at once", most)
	}
	c.tally.targets += chaosTargets
	c.tally.starts += len(c.started())
	c.tally.replaced += len(c.replaceable)
	c.tally.mostAtOnce = max(c.tally.mostAtOnce, most)
}

func (c *chaos) idle() bool {
	select {
	case <-c.over:
		return true
	default:
		return c.over == nil
	}
}

// operate plays the operator, who steps in when no controller is at work. It
// reports whether work is left.
func (c *chaos) operate() bool {
	if !c.idle() {
		return true
	}
	c.awaitNoController()
	summary := c.Status()
	if summary.Counts[model.Integrated] == chaosTargets && c.controller.ProcessState.Success() {
		return false
	}
	for _, target := range summary.Targets {
		switch {
		case target.Status == model.Attention:
			c.clearDoubt(target)
		case target.Status == model.Failed || target.Status == model.Stopped:
			c.T.Fatalf("%s is %s: %s", target.Identity, target.Status, target.Reason)
		case target.Code == model.IntegrationRefused:
			c.clearGitLock(target)
		}
	}
	controller, over := c.Start("resume", "--jobs", fmt.Sprint(chaosJobs)), make(chan struct{})
	go func() { _ = controller.Wait(); close(over) }()
	c.controller, c.over = controller, over
	return true
}

func (c *chaos) clearDoubt(target model.Target) {
	doubted := c.acknowledge(target.Identity)
	for _, id := range doubted {
		if !c.orphaned[id] {
			c.T.Errorf("launch %s of %s is in doubt, and its keeper was not killed", id, target.Identity)
		}
	}
	if len(doubted) == 0 {
		c.tally.audits++
		if target.Code != model.AuditInterrupted || !c.childDied {
			c.T.Errorf("%s needed the operator: %s", target.Identity, target.Reason)
		}
	}
}

// clearGitLock removes a lock that git had made and not yet signed when the power went.
func (c *chaos) clearGitLock(target model.Target) {
	lock, _, isLock := strings.Cut(string(target.Reason), " exists: ")
	if !isLock || !slices.Contains(c.victims, theMachine) {
		c.T.Fatalf("the integration of %s was refused: %s", target.Identity, target.Reason)
	}
	c.T.Log("the operator removes ", lock)
	_ = os.Remove(lock)
}

// strike reports whether there was such a victim.
func (c *chaos) strike(victim string) bool {
	switch victim {
	case theController:
		_ = c.controller.Process.Kill()
		<-c.over
		return !c.controller.ProcessState.Exited()
	case theMachine:
		if len(c.Processes("")) == 0 {
			return false
		}
		c.powerCut()
		<-c.over
		c.childDied = true
		for _, dir := range c.glob("runs/*/evidence/*/*.*/started") {
			dir = filepath.Dir(dir)
			if !c.settled(dir) {
				c.orphaned[launch.Launch(dir).ID()] = true
			}
		}
		return true
	}
	pids := c.Processes(victim)
	if len(pids) == 0 {
		return false
	}
	pid := pids[c.random.IntN(len(pids))]
	args := ownArguments(pid)
	isVictim := len(args) >= 3 && args[1] == victim && (victim != job.ChildRole || args[2] == job.VerbRun)
	if !isVictim || syscall.Kill(pid, syscall.SIGKILL) != nil {
		return false
	}
	if victim == launch.KeeperRole {
		c.orphaned[launch.Launch(args[2]).ID()] = true
	} else {
		c.childDied = true
	}
	return true
}

// ownArguments is nil for a process that has been forked and still looks like
// its parent: killing that would kill a worker in place of its keeper.
func ownArguments(pid int) []string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, parent, _ := strings.Cut(string(status), "\nPPid:\t")
	parent, _, _ = strings.Cut(parent, "\n")
	inherited, _ := os.ReadFile("/proc/" + parent + "/cmdline")
	own, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if string(own) == string(inherited) {
		return nil
	}
	return strings.Split(string(own), "\x00")
}

func (c *chaos) settled(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "settlement.json"))
	return err == nil
}

// wantNoneOutlivesItsLaunch reads the settlements first, so a process seen after has outlived one.
func (c *chaos) wantNoneOutlivesItsLaunch() {
	settlements := c.glob("runs/*/evidence/*/*.*/settlement.json")
	living := launch.Living()
	for _, settlement := range settlements {
		if alive := living[launch.Launch(filepath.Dir(settlement)).ID()]; len(alive) > 0 {
			c.T.Fatalf("%v live on after %s", alive, settlement)
		}
	}
}

// mostRunsAtOnce counts by the journal. A worker that never ended counts at its start alone.
func (c *chaos) mostRunsAtOnce() (most int) {
	journal := c.journal()
	working := map[string]int{}
	for i, e := range journal {
		if e.event == "end" {
			working[e.target]--
			if working[e.target] <= 0 {
				delete(working, e.target)
			}
			continue
		}
		working[e.target]++
		most = max(most, len(working))
		next := slices.IndexFunc(journal[i+1:], func(later journalEntry) bool { return later.launch == e.launch })
		if next < 0 || journal[i+1+next].event != "end" {
			working[e.target]--
			if working[e.target] == 0 {
				delete(working, e.target)
			}
		}
	}
	return most
}
