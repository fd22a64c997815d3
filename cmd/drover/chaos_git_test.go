package main

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/git"
)

var chaosOperations = flag.Int("git-operations", 48, "how many Git commands the user types in the chaos test")

const (
	gitChaosTargets = 12
	// operationsPerBatch keeps histories short, and runs at work for much of the time.
	operationsPerBatch = 50
)

type gitChaosTally struct {
	chaosTally
	operations, turnedAway, killsInARound, rounds, userFiles int
	commands                                                 map[string]int
}

// chaosWithTheUsersGit has a user work in the workspace, while an operator
// types resume whenever no controller runs and processes are killed.
func chaosWithTheUsersGit(t *testing.T) {
	t.Parallel()
	tally := gitChaosTally{chaosTally: chaosTally{kills: map[string]int{}}, commands: map[string]int{}}
	for batch := uint64(0); tally.operations < *chaosOperations && !t.Failed(); batch++ {
		t.Run(fmt.Sprint("batch ", batch), func(t *testing.T) {
			c := &chaos{rig: newRig(t, rigOneStep, ""), tally: &tally.chaosTally}
			c.random = rand.New(rand.NewPCG(*chaosSeed, 2*batch))
			u := newGitUser(c.rig, &tally, rand.New(rand.NewPCG(*chaosSeed, 2*batch+1)))
			defer func() {
				if t.Failed() {
					t.Log(strings.Join(u.transcript, "\n"))
				}
			}()
			c.Write("hook", "sleep 0.$(($$ % 5))")
			c.Run(append([]string{"add"}, c.folders(rigNames(gitChaosTargets)...)...)...).Exits(0)
			done := make(chan struct{})
			go func() {
				defer close(done)
				u.work(min(tally.operations+operationsPerBatch, *chaosOperations))
			}()
			defer func() { <-done }()
			inRounds := c.harass(done)
			tally.killsInARound += inRounds
			u.windUp()
			c.Run("resume").Exits(0)
			c.wantEveryResultOnce()
			u.wantNothingLost()
			tally.rounds += strings.Count(c.Git("reflog", "main"), "drover: integrate")
		})
	}
	t.Logf("seed %d: %+v", *chaosSeed, tally)
}

// harass keeps a controller at work until done, and kills some. It returns how many of those had the index locked.
func (c *chaos) harass(done <-chan struct{}) (inRounds int) {
	inARound := func() bool { return git.LockedByDrover(c.Path("workspace/.git")) }
	for {
		select {
		case <-done:
			return inRounds
		default:
		}
		controller, over := c.Start("resume", "--jobs", "2"), make(chan struct{})
		go func() { _ = controller.Wait(); close(over) }()
		c.controller, c.over = controller, over
		pause, victim := time.Duration(c.random.IntN(400))*time.Millisecond, theController
		switch c.random.IntN(4) {
		case 0:
			victim = job.ChildRole
		case 1, 2:
			for !c.idle() && !inARound() {
				time.Sleep(time.Millisecond)
			}
			pause /= 10
		}
		select {
		case <-over:
			continue
		case <-time.After(pause):
		}
		locked := inARound()
		if c.strike(victim) {
			c.tally.kills[victim]++
			if locked && victim == theController {
				inRounds++
			}
		}
		c.Await("the controller to end", c.idle)
	}
}

func (c *chaos) wantEveryResultOnce() {
	c.T.Helper()
	var starts []string
	for _, name := range rigNames(gitChaosTargets) {
		starts = append(starts, name+" draft")
	}
	c.wantStarts(starts...)
	c.tally.targets += gitChaosTargets
	c.tally.starts += len(c.started())
	summary := c.Status()
	if summary.Counts[model.Integrated] != gitChaosTargets {
		c.T.Fatalf("want %d integrated targets: %+v", gitChaosTargets, summary)
	}
	for _, target := range summary.Targets {
		report := c.Git("show", "main:"+string(target.Result)+"/report.md")
		answered := slices.Contains(c.Lines("journal"), "end "+report)
		if !answered || !strings.HasPrefix(report, path.Base(target.Identity)+" draft") {
			c.T.Errorf("%s has the report %q", target.Identity, report)
		}
	}
	deleted := c.Git("log", "--all", "--reflog", "--no-renames", "--diff-filter=D", "--name-only", "--oneline")
	if deleted != "" {
		c.T.Errorf("commits deleted files:\n%s", deleted)
	}
	if dirty := c.Git("status", "--porcelain"); dirty != "" {
		c.T.Errorf("the workspace is dirty:\n%s", dirty)
	}
	c.Git("fsck", "--strict", "--no-dangling")
	c.Run("doctor").Exits(0)
	c.awaitQuiet()
}

// wantNothingLost requires the last version of each of the user's files on the branch, or in a stash.
func (u *gitUser) wantNothingLost() {
	u.T.Helper()
	places := append([]string{"main"}, strings.Fields(u.Git("stash", "list", "--format=%H"))...)
	found := u.Git(append([]string{"grep", "-h", "^of the user: "}, places...)...) + "\n"
	for _, name := range slices.Sorted(maps.Keys(u.files)) {
		if !strings.Contains(found, u.files[name]) {
			u.T.Errorf("%s is lost", strings.TrimSpace(u.files[name]))
		}
	}
	u.tally.userFiles += len(u.files)
}
