package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/sys/durable"
)

// gitUser works in the workspace with no regard for drover. They delete nothing,
// and commit their own work before a command that would discard it.
type gitUser struct {
	*rig
	tally  *gitChaosTally
	random *rand.Rand
	base   string
	// files has what the user last wrote in each; drafts names those that will be edited once more.
	files      map[string]string
	drafts     []string
	transcript []string
}

func newGitUser(r *rig, tally *gitChaosTally, random *rand.Rand) *gitUser {
	u := &gitUser{rig: r, tally: tally, random: random, files: map[string]string{}}
	u.write("workspace", "mine")
	r.Git("add", "mine")
	r.Git("commit", "-qm", "Begin")
	u.base = r.Git("rev-parse", "HEAD")
	r.Git("branch", "side")
	r.GitIn(r.Root, "clone", "-q", "workspace", "upstream")
	return u
}

func (u *gitUser) work(untilOperations int) {
	habits := []func(){
		u.commit, u.commit, u.amend, u.rebase, u.resetKeepingFiles, u.resetHard, u.resetHard,
		u.startOver, u.startOver, u.startOver,
		u.visitSide, u.stash, u.merge, u.pull, u.gc,
	}
	for u.tally.operations < untilOperations && !u.T.Failed() {
		habits[u.random.IntN(len(habits))]()
		u.abortUnfinished()
		u.pause()
	}
}

func (u *gitUser) pause() { time.Sleep(time.Duration(u.random.IntN(80)) * time.Millisecond) }

func (u *gitUser) pick(options ...string) string { return options[u.random.IntN(len(options))] }

// run runs git, which may fail.
func (u *gitUser) run(args ...string) (output string, ok bool) {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env = u.Workspace, append(slices.Clip(u.Env), "GIT_EDITOR=true")
	out, err := cmd.CombinedOutput()
	output = strings.TrimSpace(string(out))
	u.transcript = append(u.transcript, fmt.Sprintf("git %s: %v %s", strings.Join(args, " "), err, output))
	return output, err == nil
}

// git types a command. It counts as an operation if it succeeds and does more than stage.
func (u *gitUser) git(args ...string) bool {
	output, ok := u.run(args...)
	switch {
	case !ok && strings.Contains(output, "lock"):
		u.tally.turnedAway++
	case ok && args[0] != "add":
		name := args[0]
		if slices.Contains([]string{"--amend", "--abort", "pop"}, args[1]) {
			name += " " + args[1]
		}
		u.tally.commands[name]++
		u.tally.operations++
	}
	return ok
}

// insist tries until a step has worked.
func (u *gitUser) insist(step func() bool) {
	for deadline := time.Now().Add(time.Minute); !step() && !u.T.Failed(); u.pause() {
		if time.Now().After(deadline) {
			u.T.Errorf("the user is stuck at %s", u.transcript[len(u.transcript)-1])
		}
	}
}

// write makes a new file in a folder of a clone.
func (u *gitUser) write(clone, folder string) (name string) {
	name = fmt.Sprint(folder, "/", len(u.files))
	u.put(clone, name, "first")
	return name
}

func (u *gitUser) put(clone, name, version string) {
	u.files[name] = fmt.Sprintf("of the user: %s, %s\n", name, version)
	file := u.Path(clone + "/" + name)
	_ = os.MkdirAll(filepath.Dir(file), 0o755)
	if err := os.WriteFile(file, []byte(u.files[name]), 0o644); err != nil {
		u.T.Error(err)
	}
}

// change edits an earlier file, and makes a new one.
func (u *gitUser) change() {
	for _, name := range u.drafts {
		if durable.Exists(u.Path("workspace/" + name)) {
			u.put("workspace", name, "second")
		}
	}
	u.drafts = []string{u.write("workspace", "mine")}
}

// save commits the user's own files, and whatever else is staged.
func (u *gitUser) save() {
	u.insist(func() bool {
		if !u.git("add", ".", notResults) {
			return false
		}
		_, unchanged := u.run("diff", "--cached", "--quiet", "--", ".", notResults)
		return unchanged || u.git("commit", "-qm", "Save")
	})
}

const notResults = ":!results"

func (u *gitUser) commit() {
	u.change()
	switch u.random.IntN(4) {
	case 0:
		_ = u.git("add", "mine") && u.git("commit", "-qm", "What is staged")
	case 1:
		_ = u.git("add", "-A") && u.git("commit", "-qm", "Everything")
	case 2:
		u.git("commit", "-qam", "What is tracked")
	default:
		_ = u.git("add", "mine") && u.git("commit", "-qm", "A path", "mine")
	}
}

func (u *gitUser) amend() {
	// A rebase would drop what is added to a merge.
	_, isMerge := u.run("rev-parse", "-q", "--verify", "HEAD^2")
	if isMerge || !u.hasOwn("HEAD") {
		return
	}
	u.change()
	_ = u.git("add", "mine") && u.git("commit", "--amend", "-qm", "Amended")
}

// hasOwn reports whether a commit came after the base, and so may be rewritten.
func (u *gitUser) hasOwn(commit string) bool {
	own, ok := u.run("rev-list", "-1", commit, "^"+u.base)
	return ok && own != ""
}

func (u *gitUser) rebase() {
	u.save()
	if u.random.IntN(2) == 0 {
		u.git("rebase", "-q", "side")
	} else {
		u.git("rebase", "-q", "--exec", "false", u.base)
	}
}

func (u *gitUser) resetKeepingFiles() {
	if steps := u.random.IntN(3); u.hasOwn(fmt.Sprint("HEAD~", steps)) {
		u.git("reset", "-q", u.pick("--soft", "--mixed"), fmt.Sprint("HEAD~", steps+1))
	}
}

// startOver squashes the user's work into one commit that has no result, so that drover has a round to make.
func (u *gitUser) startOver() {
	if u.git("reset", "-q", "--mixed", u.base) {
		u.save()
	}
}

// resetHard drops the commits since the user's last one.
func (u *gitUser) resetHard() {
	u.save()
	last, _ := u.run("log", "-1", "--first-parent", "--format=%H", "--", ".", notResults)
	u.git("reset", "-q", "--hard", last)
}

func (u *gitUser) visitSide() {
	u.save()
	if !u.git("switch", "-q", "side") {
		return
	}
	u.write("workspace", "side")
	u.save()
	u.pause()
	// Git does not switch over untracked files, even to the same bytes.
	u.insist(func() bool {
		return u.git("switch", "-q", "main") || u.git("add", "-A") && u.git("switch", "-q", "main")
	})
}

func (u *gitUser) stash() {
	u.change()
	if u.git("add", "mine") && u.git("stash", "-q") {
		u.pause()
		if !u.git("stash", "pop", "-q") {
			u.drafts = nil
		}
	}
}

func (u *gitUser) merge() {
	u.save()
	u.git("merge", "-q", "--no-ff", u.pick("--commit", "--no-commit"), "side")
}

func (u *gitUser) pull() {
	u.save()
	u.write("upstream", "theirs")
	u.run("-C", u.Path("upstream"), "add", "theirs")
	u.run("-C", u.Path("upstream"), "commit", "-qm", "Upstream")
	how := strings.Fields(u.pick("--rebase", "--no-rebase", "--no-rebase --no-ff --no-commit"))
	u.git(slices.Concat([]string{"pull", "-q"}, how, []string{u.Path("upstream"), "main"})...)
}

func (u *gitUser) gc() { u.git("gc", "-q") }

func (u *gitUser) abortUnfinished() {
	for sign, command := range map[string]string{"rebase-merge": "rebase", "MERGE_HEAD": "merge"} {
		if durable.Exists(u.Path("workspace/.git/" + sign)) {
			u.pause()
			// An abort does not overwrite untracked files either.
			u.insist(func() bool { return u.git(command, "--abort") || u.git("add", "-A") && u.git(command, "--abort") })
		}
	}
}

// windUp brings all the user's work to main.
func (u *gitUser) windUp() {
	u.insist(func() bool { _, ok := u.run("add", "-A"); return ok })
	u.Git("commit", "-q", "--allow-empty", "-m", "The rest")
	u.Git("merge", "-q", "--no-edit", "side")
	u.Git("pull", "-q", "--no-edit", "--no-rebase", u.Path("upstream"), "main")
}
