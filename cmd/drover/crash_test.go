package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

var everyPass = flag.Bool("every-pass", false, "crash at every pass of each crash point, and not at one")

// crashSite is where and how to crash. The zero value only traces.
type crashSite struct {
	point string
	// skip is how many passes of the point to let by.
	skip     int
	powerCut bool
	// binaries is a store of pinned binaries to share, since filling one is much of a scenario's cost.
	binaries string
}

func (site crashSite) newRig(t *testing.T, workflow, settings string) *rig {
	r := newRig(t, workflow, settings)
	if site.binaries != "" {
		r.must(os.Mkdir(r.State, 0o700))
		r.must(os.Symlink(site.binaries, r.State+"/bin"))
	}
	return r
}

// crashing is a rig whose commands meet a crashSite.
type crashing struct {
	*rig
	crashSite
	// victim is the command line of the process that crashed, once one has.
	victim string
}

func (r *rig) crashAt(site crashSite) *crashing {
	r.Write("crash/trace", "")
	return &crashing{rig: r, crashSite: site}
}

// run runs a command with the crash armed, and reports whether the crash came during it.
func (c *crashing) run(args ...string) (crashed bool) {
	c.T.Helper()
	if c.victim != "" {
		c.Run(args...)
		return false
	}
	armed := *c.Sandbox
	armed.Env = append(slices.Clip(c.Env),
		"DROVER_CRASH_DIR="+c.Path("crash"), "DROVER_CRASH_AT="+c.point, fmt.Sprint("DROVER_CRASH_SKIP=", c.skip))
	if c.crashSite.powerCut {
		armed.Env = append(armed.Env, "DROVER_CRASH_FREEZE=1")
	}
	command, over := armed.Start(args...), make(chan struct{})
	go func() { _ = command.Wait(); close(over) }()
	ended := func() bool {
		select {
		case <-over:
			return true
		default:
			return false
		}
	}
	if c.crashSite.powerCut {
		c.Await("the crash or the end", func() bool { return ended() || c.Read("crash/crashed") != "" })
		if c.Read("crash/crashed") != "" {
			c.rig.powerCut()
		}
	}
	c.Await("the command to end", ended)
	c.victim = c.Read("crash/crashed")
	if c.victim == "" {
		return false
	}
	c.awaitNoController()
	c.Run("doctor").Exits(0)
	return true
}

// recover resumes until all is done. It acknowledges only what the crash may have left in doubt.
func (c *crashing) recover() {
	c.T.Helper()
	summary := c.Run("resume", "--json").Summary()
	for _, target := range summary.Targets {
		if target.Status != model.Attention {
			continue
		}
		keeperDied := c.crashSite.powerCut || strings.Contains(c.victim, launch.KeeperRole)
		childDied := c.crashSite.powerCut || strings.Contains(c.victim, job.ChildRole)
		explained := target.Code == model.UnsettledLaunch && keeperDied || target.Code == model.AuditInterrupted && childDied
		if !explained {
			c.T.Fatalf("the death of %s left %s in attention: %s", c.victim, target.Identity, target.Reason)
		}
		if target.Code == model.AuditInterrupted && !slices.Contains(c.Lines("crash/trace"), "before mark auditing") {
			c.T.Fatal("an audit that never began is said to be interrupted")
		}
		c.acknowledge(target.Identity)
	}
	if summary.Counts[model.Attention] > 0 {
		c.Run("resume").Exits(0)
	}
}

// crashEverywhere traces a scenario, which must pass the expected points, and
// then repeats it with a crash at each point that it passed: of that process
// alone, and of the whole machine.
func crashEverywhere(t *testing.T, scenario func(*testing.T, crashSite) *crashing, expected ...string) {
	passes := map[string]int{}
	traced := scenario(t, crashSite{})
	for _, point := range traced.Lines("crash/trace") {
		passes[point]++
	}
	for _, point := range expected {
		if passes[point] == 0 {
			t.Fatalf("the scenario does not pass %q", point)
		}
	}
	for _, point := range slices.Sorted(maps.Keys(passes)) {
		name, binaries := point, traced.State+"/bin"
		// The names of files in the stores of binaries and methods differ from build to build.
		if strings.ContainsAny(point, "0123456789") {
			name = point[:strings.LastIndex(point, " ")] + " *"
		}
		if name != point || strings.HasSuffix(point, "pin binary") {
			binaries = ""
		}
		for _, powerCut := range []bool{false, true} {
			for skip := range passes[point] {
				// The first passes belong to install, so the two kinds of crash take later ones.
				pick := passes[point] / 3
				if powerCut {
					pick = passes[point] * 2 / 3
				}
				if !*everyPass && skip != pick {
					continue
				}
				t.Run(fmt.Sprintf("%s,pass=%d,power cut=%t", name, skip+1, powerCut), func(t *testing.T) {
					t.Parallel()
					// Progress is reported only when a run is slow.
					c := scenario(t, crashSite{point, skip, powerCut, binaries})
					if c.victim == "" && !strings.Contains(point, "progress") {
						t.Fatal("the point was not reached")
					}
				})
			}
		}
	}
}

func TestCrashAtEveryPointOfARun(t *testing.T) {
	t.Parallel()
	crashEverywhere(t, func(t *testing.T, site crashSite) *crashing {
		c := site.newRig(t, rigEverything, rigInstall).crashAt(site)
		for i, command := range [][]string{
			{"add", c.folders("small")[0], "--clean"},
			{"analyse", c.remote("big"), "--clean=sources"},
		} {
			// A command that died before it recorded its target is typed again.
			if c.run(command...) && len(c.Status().Targets) == i {
				c.run(command...)
			}
		}
		if c.victim != "" || c.run("resume") {
			c.recover()
		}
		c.wantSound(2)
		if runs, sources := c.glob("runs/*"), c.glob("runs/*/source*"); len(runs) != 1 || len(sources) != 0 {
			t.Errorf("--clean left the runs %s and the sources %s", runs, sources)
		}
		if steps := slices.Compact(slices.Sorted(slices.Values(c.started()))); len(steps) != 8 {
			t.Errorf("the steps were %q", steps)
		}
		return c
	}, "after commit intake", "after rename binding.json", "after fetch source", "after mark started",
		"after rename settlement.json",
		"after rename publication", "after write audit.json", "after move branch", "after remove all", "after remove sources")
}

func TestCrashInAcknowledge(t *testing.T) {
	t.Parallel()
	crashEverywhere(t, func(t *testing.T, site crashSite) *crashing {
		r := site.newRig(t, rigOneStep, "")
		r.hold("draft")
		controller := r.analyse(1, "a")
		r.awaitStarts(1)
		drovertest.KillAll(r.State)
		controller.Finish()
		r.awaitQuiet()
		r.release("draft")
		c := r.crashAt(site)
		c.run("acknowledge", "--all")
		c.Run("acknowledge", "--all").Exits(0)
		c.replaceable[c.journal()[0].launch] = true
		c.Run("resume").Exits(0)
		c.wantStarts("a draft", "a draft")
		c.wantSound(1)
		return c
	}, "after archive output", "after commit acknowledge")
}

func TestCrashInCancelAndRetry(t *testing.T) {
	t.Parallel()
	crashEverywhere(t, func(t *testing.T, site crashSite) *crashing {
		r := site.newRig(t, rigTwoSteps, "")
		r.hold("review")
		controller := r.analyse(1, "a", "b")
		r.awaitStarts(2)
		r.killController(controller)
		c := r.crashAt(site)
		if c.run("cancel", "--all") {
			// A power cut may have come before the keeper could settle.
			c.Run("cancel", "--all").Exits(0)
			if site.powerCut && c.Status().Counts[model.Attention] > 0 {
				c.acknowledge("sources/a")
				c.Run("cancel", "--all").Exits(0)
			}
		}
		c.wantStatuses(c.Status(), "stopped/cancelled", "stopped/cancelled")
		c.awaitQuiet()
		c.release("review")
		if c.run("retry", "--all") {
			c.Run("retry", "--all").Exits(0)
		}
		c.replaceable[c.journal()[2].launch] = true
		c.Run("resume").Exits(0)
		c.wantStarts("a draft", "a review", "a review", "b draft", "b review")
		c.wantSound(2)
		return c
	}, "after mark cancelled", "after uncancel", "after commit retry")
}

func TestCrashInClean(t *testing.T) {
	t.Parallel()
	crashEverywhere(t, func(t *testing.T, site crashSite) *crashing {
		r := site.newRig(t, rigOneStep, "")
		r.analyse(2, "a", "b").Finish().Exits(0)
		c := r.crashAt(site)
		for _, command := range [][]string{{"clean", "--sources"}, {"clean"}} {
			if c.run(command...) {
				c.Run(command...).Exits(0)
			}
			if left := c.glob("runs/*/source*"); len(left) > 0 {
				t.Errorf("%s left %s", command, left)
			}
		}
		if left := c.glob("runs/*"); len(left) > 0 {
			t.Errorf("clean left %s", left)
		}
		c.Run("resume").Exits(0)
		c.wantSound(2)
		return c
	}, "after remove sources", "after commit discard")
}

// A source that was lost is fetched again. If the original has changed, no kill
// may make the run take the new files for its own.
func TestCrashCannotSwapTheSource(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.Write("hook", "exit 1")
	r.analyse(1, "a").Finish().Exits(2)
	r.Run("clean", "--sources", "sources/a").Exits(0)
	r.Write("sources/a/NEW.md", "")
	r.Write("hook", "")
	r.Run("retry", "--all").Exits(0)
	if !r.crashAt(crashSite{point: "after freeze source"}).run("resume") {
		t.Fatal("the point was not reached")
	}
	r.wantStatuses(r.Status(), "stopped/source_unavailable")
	r.wantStarts("a draft")
}

func TestCrashCheckerFindsBrokenRecords(t *testing.T) {
	t.Parallel()
	for problem, damage := range map[string]func(r *rig, launchDir string){
		"repeated a launch that had finished": func(r *rig, dir string) {
			r.must(os.CopyFS(strings.TrimSuffix(dir, "1")+"2", os.DirFS(dir)))
		},
		"followed an unsettled launch": func(r *rig, dir string) {
			r.must(os.CopyFS(strings.TrimSuffix(dir, "1")+"2", os.DirFS(dir)))
			r.must(os.Remove(dir + "/settlement.json"))
		},
		"it is integrated, although": func(r *rig, dir string) { r.must(os.Remove(dir + "/settlement.json")) },
		"its output is missing":      func(r *rig, dir string) { r.must(os.RemoveAll(dir + "/output")) },
		"its records are missing":    func(r *rig, _ string) { r.must(os.RemoveAll(r.glob("runs/*/evidence")[0])) },
		"does not match its digest": func(r *rig, _ string) {
			r.must(os.Truncate(r.glob("runs/*/publication/report.md")[0], 1))
		},
		"committed 2 times": func(r *rig, _ string) { r.Git("commit", "--allow-empty", "-C", "HEAD") },
		"its processes live on": func(r *rig, dir string) {
			stray, err := os.StartProcess("/bin/sleep", []string{"sleep", "600"},
				&os.ProcAttr{Env: []string{"DROVER_LAUNCH=" + launch.Launch(dir).ID()}, Sys: &syscall.SysProcAttr{Setsid: true}})
			r.must(err)
			r.T.Cleanup(func() { _ = stray.Kill(); _, _ = stray.Wait() })
			r.Await("the stray", func() bool { return len(launch.Launch(dir).Processes()) > 0 })
		},
	} {
		t.Run(problem, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigOneStep, "")
			r.analyse(1, "a").Finish().Exits(0)
			r.Run("doctor").Exits(0)
			damage(r, r.glob("runs/*/evidence/*/1.1")[0])
			r.wantText(r.Run("doctor").Exits(1).Stdout, problem)
		})
	}
}
