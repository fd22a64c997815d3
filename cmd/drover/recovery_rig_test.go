package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// The workflows of a rig. A report has a line from every launch that it rests on.
const (
	rigSteps = `
def step(role, **options):
    return ask(role, "Do it.", outputs = ["line"], **options)["line"]
`
	rigOneStep  = rigSteps + "def analyse(target):\n    return {\"report.md\": step(\"draft\")}\n"
	rigTwoSteps = rigSteps + "def analyse(target):\n    return {\"report.md\": step(\"draft\") + step(\"review\")}\n"
	rigAudit    = "def audit(target, result):\n    step(\"audit\")\n"
	// rigEverything uses every kind of step, except for a target named small.
	rigEverything = rigSteps + `
def analyse(target):
    if target.name == "small":
        return {"report.md": step("draft")}
    draft = step("draft", attempts = 2, check = lambda files: ["once more"] if " draft 1 " in files["line"] else [])
    sides = parallel([lambda: step("left"), lambda: step("right")])
    return {"report.md": draft + "".join(sides) + run(["./tools/worker.sh"]).stdout}

def audit(target, result):
    if target.name != "small":
        step("audit")
`
	rigInstall = "[methods.m]\ninstall = [\"./tools/worker.sh\", \"install\"]\n"
)

// rigWorker is worker, program and installer. It keeps a journal of its own,
// runs the test's hook, and waits while the test holds its role or its target.
const rigWorker = `
name=${DROVER_TARGET##*/} role=${1:-$DROVER_ROLE}
me="$name $role ${DROVER_ATTEMPT:-1} $DROVER_LAUNCH"
echo "start $me" >>"$SANDBOX/journal"
. "$SANDBOX/hook"
while [ -e "$SANDBOX/hold/$role" ] || [ -e "$SANDBOX/hold/$name" ]; do sleep 0.02; done
if [ "$role" = install ]; then
	echo whole >installed
else
	if grep -q ^install "$DROVER_WORKTREE/drover.toml"; then [ -s "$DROVER_WORKTREE/installed" ] || exit 8; fi
	read -r source <"$DROVER_SOURCE/README.md" && [ "$source" = "# $name" ] || exit 9
	echo "$me" >line && echo "$me" || exit 1
fi
echo "end $me" >>"$SANDBOX/journal"
`

// rigSSH stands in for ssh, so that real git clones from forge/ with no network.
const rigSSH = `#!/bin/sh
echo "$2" >>"$SANDBOX/connections"
. "$SANDBOX/ssh-hook"
while [ -e "$SANDBOX/hold/clone" ]; do sleep 0.02; done
cd "$SANDBOX/forge" && exec sh -c "$2"
`

// rig is a sandbox for faults. It knows from the workers' journal, and not from
// drover's records, what was started.
type rig struct {
	*drovertest.Sandbox
	// replaceable are the launches whose doubt the operator has acknowledged.
	replaceable map[string]bool
}

// newRig skips the test under -short: together, the tests of faults take minutes.
func newRig(t testing.TB, workflow, settings string) *rig {
	t.Helper()
	drovertest.Slow(t)
	r := &rig{Sandbox: drovertest.Scripted(t, workflow, rigWorker, settings), replaceable: map[string]bool{}}
	r.Write("hook", "")
	r.Write("ssh-hook", "")
	r.Write("ssh", rigSSH)
	r.Env = append(r.Env, "GIT_SSH_COMMAND="+r.Path("ssh"), "GIT_SSH_VARIANT=simple")
	return r
}

// folders makes a local source for each name.
func (r *rig) folders(names ...string) (paths []string) {
	for _, name := range names {
		r.Write("sources/"+name+"/README.md", "# "+name+"\n")
		paths = append(paths, r.Path("sources/"+name))
	}
	return paths
}

// remote makes a repository that git has to clone.
func (r *rig) remote(name string) string {
	r.Sources(name)
	r.must(os.MkdirAll(r.Path("forge/team"), 0o755))
	r.must(os.Rename(r.Path("sources/"+name), r.Path("forge/team/"+name)))
	return "git@forge.invalid:team/" + name
}

func (r *rig) hold(what ...string) {
	for _, name := range what {
		r.Write("hold/"+name, "")
	}
}

func (r *rig) release(what ...string) {
	for _, name := range what {
		r.must(os.Remove(r.Path("hold/" + name)))
	}
}

func (r *rig) must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// analyse starts a controller on new local sources.
func (r *rig) analyse(jobs int, names ...string) *drovertest.Process {
	return r.Start(append([]string{"analyse", "--json", "--jobs", fmt.Sprint(jobs)}, r.folders(names...)...)...)
}

// journalEntry is a line of the workers' journal.
type journalEntry struct{ event, target, role, attempt, launch string }

func (e journalEntry) step() string { return e.target + " " + e.role + " " + e.attempt }

func (r *rig) journal() (entries []journalEntry) {
	for _, line := range r.Lines("journal") {
		if f := strings.Fields(line); len(f) == 5 {
			entries = append(entries, journalEntry{f[0], f[1], f[2], f[3], f[4]})
		}
	}
	return entries
}

// started lists each start as "target role", in order.
func (r *rig) started() (starts []string) {
	for _, e := range r.journal() {
		if e.event == "start" {
			starts = append(starts, e.target+" "+e.role)
		}
	}
	return starts
}

func (r *rig) awaitStarts(n int) {
	r.T.Helper()
	r.Await(fmt.Sprint(n, " starts"), func() bool { return len(r.started()) >= n })
}

// wantStarts compares all starts so far, in any order.
func (r *rig) wantStarts(want ...string) {
	r.T.Helper()
	if got := slices.Sorted(slices.Values(r.started())); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		r.T.Fatalf("the workers started as %q, want %q", got, want)
	}
}

// wantStatuses compares each target's "status" or "status/code", in the order of intake.
func (r *rig) wantStatuses(summary drovertest.Summary, want ...string) {
	r.T.Helper()
	var got []string
	for _, target := range summary.Targets {
		got = append(got, strings.TrimSuffix(string(target.Status)+"/"+string(target.Code), "/"))
	}
	if !slices.Equal(got, want) {
		r.T.Fatalf("the targets are %q, want %q\n%+v", got, want, summary)
	}
}

func (r *rig) wantText(text string, parts ...string) {
	r.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.T.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func (r *rig) inspect(target string) (detail app.Detail) {
	r.T.Helper()
	r.Run("inspect", target, "--json").Exits(0).Decode(&detail)
	return detail
}

// kill kills the sandbox's processes in a hidden role, and returns when they have gone.
func (r *rig) kill(role string) {
	r.T.Helper()
	pids := r.Processes(role)
	if len(pids) == 0 {
		r.T.Fatalf("there is no %s to kill", role)
	}
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	r.awaitGone(pids...)
}

// awaitGone waits until processes have closed their files, and so their locks.
func (r *rig) awaitGone(pids ...int) {
	for _, pid := range pids {
		r.Await("a process to end", func() bool {
			open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/fd/*", pid))
			return len(open) == 0
		})
	}
}

func (r *rig) killController(controller *drovertest.Process) {
	r.must(controller.Process.Kill())
	controller.Finish()
	r.awaitNoController()
}

// awaitNoController outlasts a process that a killed controller had forked,
// which shares its lock until it has become another program.
func (r *rig) awaitNoController() {
	r.Await("the controller's lock", func() bool { return !r.Status().Controlled })
}

// awaitQuiet returns when no process is left.
func (r *rig) awaitQuiet() {
	r.T.Helper()
	r.Await("all processes to end", func() bool {
		alive := func(dir string) bool { return job.Job(dir).Alive() }
		return len(r.Processes("")) == 0 && !slices.ContainsFunc(r.glob("runs/*"), alive)
	})
}

// glob matches below the workspace's state folder.
func (r *rig) glob(pattern string) []string {
	matches, err := filepath.Glob(filepath.Join(r.State, "workspaces/*", pattern))
	r.must(err)
	return matches
}

// powerCut kills everything, and leaves the state as a reboot may: recorded
// under another boot, and with the files that drover does not sync empty.
func (r *rig) powerCut() {
	drovertest.KillAll(r.State)
	r.awaitQuiet()
	unsynced := []string{
		"order.json", "receipt.json", "progress.json", "worktree/installed", "worktree/tools/*", "source/README.md",
	}
	for _, pattern := range unsynced {
		for _, file := range r.glob("runs/*/" + pattern) {
			r.must(os.Chmod(file, 0o700))
			r.must(os.Truncate(file, 0))
		}
	}
	for _, dir := range r.glob("runs") {
		r.must(filepath.WalkDir(dir, func(file string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(file) != ".json" {
				return err
			}
			text, err := os.ReadFile(file)
			if err != nil || !bytes.Contains(text, []byte(host.Boot())) {
				return err
			}
			return os.WriteFile(file, bytes.ReplaceAll(text, []byte(host.Boot()), []byte("an-earlier-boot")), 0o600)
		}))
	}
}

// acknowledge does for a target in attention what inspect advises. It returns
// the launches that were in doubt.
func (r *rig) acknowledge(target string) (doubted []string) {
	r.T.Helper()
	var refusal string
	done := drovertest.Eventually(func() bool {
		doubted = nil
		for _, l := range r.inspect(target).Launches {
			if l.State == string(launch.Unsettled) && l.Role != "install" {
				doubted = append(doubted, l.ID)
			}
			for _, process := range l.Alive {
				_ = syscall.Kill(process.PID, syscall.SIGKILL)
			}
		}
		result := r.Run("acknowledge", target)
		refusal = result.Stderr
		if strings.Contains(refusal, "still alive") {
			return false
		}
		result.Exits(0)
		return true
	})
	if !done {
		r.T.Fatalf("acknowledge went on refusing: %s", refusal)
	}
	for _, id := range doubted {
		r.replaceable[id] = true
	}
	return doubted
}

// wantSound checks a finished queue of n targets against the workers' journal,
// Git and doctor.
func (r *rig) wantSound(n int) {
	r.T.Helper()
	r.Run("doctor").Exits(0)
	latest, ended := map[string]string{}, map[string]bool{}
	for _, e := range r.journal() {
		if e.event == "end" {
			ended[e.launch] = true
			continue
		}
		if before, again := latest[e.step()]; again && e.role != "install" && (before == e.launch || !r.replaceable[before]) {
			r.T.Errorf("%s was started again without an acknowledgement", e.step())
		}
		latest[e.step()] = e.launch
	}
	summary := r.Status()
	if summary.Counts[model.Integrated] != n || len(summary.Targets) != n {
		r.T.Fatalf("want %d integrated targets: %+v", n, summary)
	}
	commits := r.Git("log", "--format=%(trailers:key=Drover-Run,valueonly)")
	for _, target := range summary.Targets {
		if times := strings.Count(commits, string(target.Run)); times != 1 || target.Audit != "" {
			r.T.Errorf("%s was committed %d times, and its audit says %q", target.Identity, times, target.Audit)
		}
		// The report must have the answer of the last launch of every step.
		answers := map[string]string{}
		for step, id := range latest {
			f := strings.Fields(step)
			if f[0] == path.Base(target.Identity) && f[1] != "install" && f[1] != "audit" && step+" "+id > answers[f[1]] {
				answers[f[1]] = step + " " + id
			}
		}
		report := r.Read(path.Join("workspace", string(target.Result), "report.md"))
		for _, answer := range answers {
			if !strings.Contains(report, answer) || !ended[strings.Fields(answer)[3]] {
				r.T.Errorf("the answer %q is unfinished or missing from the report:\n%s", answer, report)
			}
		}
		if len(answers) == 0 || strings.Count(report, "\n") != len(answers) {
			r.T.Errorf("%s has %d answers and the report:\n%s", target.Identity, len(answers), report)
		}
	}
	if dirty := r.Git("status", "--porcelain"); dirty != "" {
		r.T.Errorf("the workspace is dirty:\n%s", dirty)
	}
	if locks, _ := filepath.Glob(r.Path("workspace/.git/*.lock")); len(locks) > 0 {
		r.T.Errorf("Git locks are left: %s", locks)
	}
	if halves := r.glob("runs/*/.source.partial-*"); len(halves) > 0 {
		r.T.Errorf("half-made sources are left: %s", halves)
	}
	r.awaitQuiet()
}

// finishDraftUnseen has the draft of "a" finish after its controller and its child were killed.
func (r *rig) finishDraftUnseen() {
	r.hold("draft")
	controller := r.analyse(1, "a")
	r.awaitStarts(1)
	r.killController(controller)
	r.kill(job.ChildRole)
	r.release("draft")
	r.awaitQuiet()
}
