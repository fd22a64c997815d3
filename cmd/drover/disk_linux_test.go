package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// privateMountsVariable tells a test that it has a mount namespace of its own.
const privateMountsVariable = "DROVER_TEST_PRIVATE_MOUNTS"

// smallDisk is a rig whose state folder is a file system of its own.
type smallDisk struct{ *rig }

// onSmallDisk runs test in a copy of the test process that has private mounts.
func onSmallDisk(t *testing.T, workflow string, test func(smallDisk)) {
	drovertest.Slow(t)
	if os.Getenv(privateMountsVariable) != "" {
		d := smallDisk{newRig(t, workflow, "")}
		d.must(os.Mkdir(d.State, 0o700))
		d.must(unix.Mount("drover-test", d.State, "tmpfs", 0, "size=1g,nr_inodes=100000"))
		t.Cleanup(func() { drovertest.KillAll(d.State); _ = unix.Unmount(d.State, unix.MNT_DETACH) })
		test(d)
		return
	}
	t.Parallel()
	probe := exec.Command("unshare", "-Urm", "mount", "-t", "tmpfs", "probe", t.TempDir())
	if out, err := probe.CombinedOutput(); err != nil {
		agenttest.Require(t, fmt.Errorf("this kernel or container allows no private tmpfs: %w: %s", err, out))
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	inner := exec.Command("unshare", "-Urm", self, "-test.v", "-test.run", "^"+t.Name()+"$")
	inner.Env = append(os.Environ(), privateMountsVariable+"=1", drovertest.PrebuiltVariable+"="+drovertest.Binary(t))
	if out, err := inner.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, out)
	}
}

// leave shrinks the disk until it has so many free bytes and inodes.
func (d smallDisk) leave(bytes, inodes uint64) {
	d.Await("the disk to shrink", func() bool {
		var stat unix.Statfs_t
		d.must(unix.Statfs(d.State, &stat))
		usedBytes := (stat.Blocks - stat.Bfree) * uint64(stat.Bsize)
		usedInodes := stat.Files - stat.Ffree
		options := fmt.Sprintf("size=%d,nr_inodes=%d", usedBytes+bytes, usedInodes+inodes)
		err := unix.Mount("", d.State, "", unix.MS_REMOUNT, options)
		if errors.Is(err, syscall.EINVAL) {
			return false // something was written in between
		}
		d.must(err)
		return true
	})
}

const (
	plentyOfBytes  = 1 << 30
	plentyOfInodes = 100_000
)

func (d smallDisk) makeRoom() { d.leave(plentyOfBytes, plentyOfInodes) }

func TestDiskLowOnRoomPausesClaims(t *testing.T) {
	onSmallDisk(t, rigOneStep, func(d smallDisk) {
		d.hold("a")
		controller := d.analyse(1, "a", "b")
		d.awaitStarts(1)
		d.leave(100<<20, plentyOfInodes)
		d.release("a")
		summary := controller.Finish().Exits(3).Summary()
		d.wantStatuses(summary, "integrated", "pending")
		d.wantText(string(summary.Paused), "low disk space")
		d.wantText(d.Run("doctor").Exits(1).Stdout, "low disk space")

		d.leave(plentyOfBytes, 1000)
		d.wantText(string(d.Run("resume", "--json").Exits(3).Summary().Paused), "low on inodes")
		d.wantStarts("a draft")
		d.makeRoom()
		d.Run("resume").Exits(0)
		d.wantSound(2)
	})
}

// answerThenWait has a worker write all that it will, and exit once the disk has filled.
const answerThenWait = `if [ $name = a ] && [ $role = draft ]; then
	echo "$me" >line; echo "$me"; echo "end $me" >>"$SANDBOX/journal"
	while [ -e "$SANDBOX/hold/exit" ]; do sleep 0.02; done
	exit 0
fi`

func (d smallDisk) fillAfterTheAnswer(bytes, inodes uint64) {
	d.Write("hook", answerThenWait)
	d.hold("exit")
	controller := d.analyse(1, "a", "b")
	d.AwaitLines("journal", 2)
	d.leave(bytes, inodes)
	d.release("exit")
	summary := controller.Finish().Exits(3).Summary()
	d.wantText(string(summary.Paused), "disk")
	d.wantStarts("a draft")
	// Trying too early does no harm.
	if early := d.Run("resume"); early.Code == 0 || !strings.Contains(early.Stdout+early.Stderr, "disk") {
		d.T.Errorf("resume on a full disk: %+v", early)
	}
	d.makeRoom()
	d.Run("resume").Exits(0)
	d.wantStarts("a draft", "a review", "b draft", "b review")
	d.wantSound(2)
}

func TestDiskFullLosesNoAnswer(t *testing.T) {
	onSmallDisk(t, rigTwoSteps, func(d smallDisk) { d.fillAfterTheAnswer(0, plentyOfInodes) })
}

func TestDiskOutOfInodesLosesNoAnswer(t *testing.T) {
	onSmallDisk(t, rigTwoSteps, func(d smallDisk) { d.fillAfterTheAnswer(plentyOfBytes, 0) })
}

func TestDiskFullSpendsNoAttempt(t *testing.T) {
	onSmallDisk(t, rigOneStep, func(d smallDisk) {
		d.hold("a")
		controller := d.analyse(1, "a", "b")
		d.awaitStarts(1)
		d.leave(0, plentyOfInodes)
		d.release("a")
		d.wantText(string(controller.Finish().Exits(3).Summary().Paused), "disk")
		d.makeRoom()
		d.replaceable[d.journal()[0].launch] = true
		d.Run("resume").Exits(0)
		d.wantStarts("a draft", "a draft", "b draft")
		d.wantSound(2)
	})
}

// A kernel that meets an I/O error may remount the file system read-only.
func TestDiskTurnedReadOnlyLosesNoAnswer(t *testing.T) {
	onSmallDisk(t, rigTwoSteps, func(d smallDisk) {
		d.Write("hook", answerThenWait)
		d.hold("exit")
		controller := d.analyse(1, "a", "b")
		d.AwaitLines("journal", 2)
		// A file system with open files cannot be remounted so, but it can be covered.
		runs := d.glob("runs")[0]
		d.must(unix.Mount(runs, runs, "", unix.MS_BIND, ""))
		d.must(unix.Mount("", runs, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""))
		d.release("exit")
		d.Await("the keeper to meet the fault", func() bool {
			log, _ := os.ReadFile(d.glob("runs/*/drover.log")[0])
			return strings.Contains(string(log), "read-only")
		})
		d.wantStarts("a draft")
		d.must(unix.Unmount(runs, unix.MNT_DETACH))
		controller.Finish()
		d.Run("resume").Exits(0)
		d.wantStarts("a draft", "a review", "b draft", "b review")
		d.wantSound(2)
	})
}

// strace makes flock behave as it does on such file systems.
func TestDiskWithoutSoundLocksIsRefused(t *testing.T) {
	t.Parallel()
	strace := straceProgram(t)
	for name, injection := range map[string]string{"no locks": "error=ENOLCK", "locks that do not exclude": "retval=0"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, rigOneStep, "")
			faulty := *r.Sandbox
			faulty.Drover = strace
			refusal := faulty.Run("-f", "-o", os.DevNull, "-e", "trace=flock", "-e", "inject=flock:"+injection,
				r.Drover, "analyse", r.folders("a")[0])
			r.wantText(refusal.Exits(1).Stderr, "locks do not work", "set DROVER_STATE")
			r.wantStarts()
			if recorded := r.glob("queue.db"); len(recorded) > 0 {
				t.Errorf("it made %s", recorded)
			}
		})
	}
}

// After a failed sync nobody knows what is on the disk, so the launch is in doubt, with its files kept.
func TestDiskErrorAtSettlementIsAttention(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.hold("a")
	controller := r.analyse(1, "a", "b")
	r.awaitStarts(1)
	keeper := fmt.Sprint(r.Processes(launch.KeeperRole)[0])
	tracer := exec.Command(straceProgram(t), "-f", "-o", os.DevNull,
		"-e", "trace=fsync", "-e", "inject=fsync:error=EIO", "-p", keeper)
	log, err := os.Create(r.Path("tracer"))
	r.must(err)
	defer log.Close()
	tracer.Stderr = log
	r.must(tracer.Start())
	defer func() { _, _ = tracer.Process.Kill(), tracer.Wait() }()
	r.AwaitLines("tracer", 1)
	if !strings.Contains(r.Read("tracer"), "attached") {
		agenttest.Require(t, fmt.Errorf("this kernel allows no attaching: %s", r.Read("tracer")))
	}
	r.release("a")
	r.wantStatuses(controller.Finish().Exits(3).Summary(), "attention/unsettled_launch", "pending")
	answer, err := os.ReadFile(r.inspect("sources/a").Launches[0].Output + "/line")
	r.must(err)
	r.wantText(string(answer), "a draft 1")
}

func straceProgram(t *testing.T) string {
	strace, err := exec.LookPath("strace")
	agenttest.Require(t, err)
	if out, err := exec.Command(strace, "-o", os.DevNull, "true").CombinedOutput(); err != nil {
		agenttest.Require(t, fmt.Errorf("this kernel or container allows no tracing: %w: %s", err, out))
	}
	return strace
}

func TestDiskFullStopsNeitherCancelNorClean(t *testing.T) {
	onSmallDisk(t, rigOneStep, func(d smallDisk) {
		for i, room := range [][2]uint64{{0, plentyOfInodes}, {plentyOfBytes, 0}} {
			name := func(what string) string { return fmt.Sprint(what, i) }
			d.makeRoom()
			d.hold(name("running"))
			controller := d.analyse(1, name("done"), name("running"), name("waiting"))
			d.awaitStarts(2*i + 2)
			d.Await("the first result", func() bool { return d.Status().Counts[model.Integrated] == i+1 })
			d.killController(controller)
			// The last process to close the database removes the files that opening it needs.
			d.Status()

			d.leave(room[0], room[1])
			d.wantStatuses(d.Run("cancel", "--all", "--json").Exits(0).Summary(), "stopped/cancelled", "stopped/cancelled")
			d.awaitQuiet()
			d.leave(room[0], room[1])
			d.wantText(d.Run("clean").Exits(0).Stdout, "Cleaned 1 run")
			d.leave(room[0], room[1])
			d.wantText(d.Run("clean", name("running")).Exits(0).Stdout, "Cleaned 1 run")
		}
		d.makeRoom()
		d.Run("doctor").Exits(0)
	})
}

func TestDiskOutlastsAFloodOfSeveralTimesItsSize(t *testing.T) {
	onSmallDisk(t, rigOneStep, func(d smallDisk) {
		// The flood waits for no trimming, and its pauses only keep a slow machine from failing the test.
		d.Write("hook", `if [ $name = flood ]; then
	for i in $(seq 60); do yes retrying | head -c 50000000 || exit 1; sleep 0.05; done; echo; rm "$SANDBOX/hold/other"
fi`)
		d.hold("other")
		d.analyse(2, "flood", "other").Finish().Exits(0)
		d.wantStarts("flood draft", "other draft")
		d.wantSound(2)
	})
}

func TestDiskThatAWorkerFillsIsNotPaidForAgainAndAgain(t *testing.T) {
	onSmallDisk(t, rigOneStep, func(d smallDisk) {
		d.Write("hook", `cat /dev/zero >scratch; sleep 1; rm scratch; exit 1`)
		d.leave(400<<20, plentyOfInodes)
		d.wantStatuses(d.analyse(1, "a").Finish().Exits(3).Summary(), "pending/disk")
		d.wantStarts("a draft", "a draft")

		d.Write("hook", "")
		d.Run("resume").Exits(0)
		d.wantStarts("a draft", "a draft", "a draft")
	})
}

func TestDiskFullNeverPassesForTheEndOfAReply(t *testing.T) {
	onSmallDisk(t, rigOneStep, func(d smallDisk) {
		d.Commit(map[string]string{"drover.toml": d.Read("workspace/drover.toml") + "[agents.lead]\n"})
		d.Write("hook", `while [ -e "$SANDBOX/hold/reply" ]; do sleep 0.02; done; printf '%9999s\n' whole; exit 0`)
		d.hold("reply")
		id := strings.TrimSpace(d.Run("ask", "lead", "Go.", "--detach").Exits(0).Stdout)
		d.AwaitLines("journal", 1)
		d.leave(4096, plentyOfInodes)
		d.release("reply")
		d.Await("the settlement", func() bool { return len(d.glob("sessions/*/agents/*/1.1/settlement.json")) > 0 })
		d.makeRoom()
		d.Run("recover").Exits(0)
		d.wantText(d.Run("sessions", id).Exits(0).Stdout, "whole")
	})
}
