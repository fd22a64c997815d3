package integrate

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/gittest"
)

// userCommand is something that the user types. It may fail, as on a lock. What
// it has committed is noted in .git/kept, as a name that must stay on the branch.
type userCommand struct{ name, script string }

var userCommands = []userCommand{
	{"add", "echo mine >mine.md; git add mine.md"},
	{"commit", "echo mine >mine.md; git add mine.md && git commit -qm mine && echo mine.md >>.git/kept"},
	{"commit -a", "git commit -qam mine"},
	{"commit a path", "git commit -qm mine todo.md"},
	{"add -A", "git add -A && git commit -qm mine"},
	{"amend", "git commit -q --amend -m amended"},
	{"rebase", "git rebase -q --autostash topic && echo topic.md >>.git/kept"},
	{"rebase that stops", "git rebase -q --autostash rival"},
	{"rebase and abort", "git rebase -q --autostash rival; git rebase --abort"},
	{"reset --soft", "git reset -q --soft HEAD~"},
	{"reset --mixed", "git reset -q HEAD~"},
	{"reset --hard", "git reset -q --hard HEAD~ && echo mine >todo.md"},
	{"new branch", "git switch -qc side"},
	{"switch", "git switch -q topic"},
	{"stash", "git stash -q"},
	{"stash and pop", "git stash -qu && git stash pop -q"},
	{"merge", "git merge -q --no-edit topic && echo topic.md >>.git/kept"},
	{"merge that stops", "git merge -q rival"},
	{"merge and abort", "git merge -q rival; git merge --abort"},
	{"pull", "git pull -q --no-rebase --no-edit . topic && echo topic.md >>.git/kept"},
	{"gc", "git gc -q --prune=now"},
}

// userScene has an update and a new result waiting, an unstaged edit in
// todo.md, a branch topic that merges and a branch rival that conflicts.
type userScene struct {
	*fixture
	pubs []Publication
}

func newUserScene(t *testing.T) userScene {
	f := newFixture(t)
	f.land(f.publish("a", files{"report.md": "old", "gone.md": "x"}))
	f.sh(`git switch -qc topic; echo topic >topic.md; git add topic.md; git commit -qm topic
		git switch -qc rival main; echo rival >notes.md; git commit -qam rival
		git switch -q main; echo main >notes.md; git commit -qam main; echo mine >todo.md; touch .git/kept`)
	return userScene{f, []Publication{f.publish("a", files{"report.md": "new", "more.md": "y"}), f.publish("b", report)}}
}

func (s userScene) copy(t *testing.T) userScene { return userScene{s.fork(t), s.pubs} }

func (s userScene) act(command userCommand) { s.sh("set +e; " + command.script + "; true") }

// wantNothingLost has the user wind up what they began and drover go again, as
// a resume does. Then the user commits all that they find changed.
func (s userScene) wantNothingLost() {
	s.T.Helper()
	const staged = "git diff --cached --no-renames --name-only --diff-filter=D"
	if deleted := s.sh(staged); deleted != "" && deleted != "results/review/a/gone.md" {
		s.T.Fatalf("a deletion is staged: %s", deleted)
	}
	s.sh("git rebase --abort || git merge --abort || true; git switch -q main")
	s.land(s.pubs...)
	s.sh(`test -z "$(git stash list)" || git stash pop -q`)
	if dirty := s.Git("status", "--porcelain", "results"); dirty != "" {
		s.T.Fatalf("the results are dirty:\n%s", dirty)
	}
	s.sh(`git add -A; git commit -q --allow-empty -m later
		git show main:todo.md | grep -q mine; for name in $(cat .git/kept); do git cat-file -e main:$name; done`)
	for _, pub := range s.pubs {
		s.wantLanded(pub, Outcome{Commit: "main"})
	}
	deletions := strings.Fields(s.Git("log", "--no-renames", "--diff-filter=D", "--name-only", "--format=", "main"))
	if slices.ContainsFunc(deletions, func(name string) bool { return name != "results/review/a/gone.md" }) {
		s.T.Fatalf("commits deleted %s", deletions)
	}
	s.wantTidy()
}

// pausing is a script that starts the user's command and ends when that waits in a hook.
func (f *fixture) pausing(hook, command string) string {
	hooks := gittest.Repo{T: f.T, Dir: f.state}
	hooks.Write(hook, fmt.Sprintf(`#!/bin/sh
cd %q
if mkdir once 2>/dev/null; then
	touch paused
	while [ -e paused ]; do sleep 0.01; done
fi
[ %s != fsmonitor ]
`, f.state, hook))
	setting := "core.hooksPath=" + f.state
	if hook == "fsmonitor" { // which git asks between reading the index and locking it
		setting = "core.fsmonitor=" + hooks.Path(hook)
	}
	command = strings.Replace(command, "git ", "git -c '"+setting+"' ", 1)
	// The shell must not pass on the lock that drover gives its own git.
	return fmt.Sprintf(`(set +e; %s; touch %[2]q/done) >/dev/null 2>&1 3>&- &
		until [ -e %[2]q/paused ]; do [ ! -e %[2]q/done ]; sleep 0.01; done`, command, f.state)
}

// pauseUser starts the user's command, and returns when it waits in a hook.
func (f *fixture) pauseUser(hook, command string) (finish func()) {
	f.sh(f.pausing(hook, command))
	return f.finishUser
}

func (f *fixture) finishUser() {
	must(f.T, os.RemoveAll(filepath.Join(f.state, "paused")))
	f.sh(fmt.Sprintf("until [ -e %q/done ]; do sleep 0.01; done", f.state))
}

func TestUserActsDuringTheRound(t *testing.T) {
	slow(t)
	template := newUserScene(t)
	// Before the commits are stored, before the index is changed, and before the branch moves.
	for _, moment := range []string{"fast-import", "update-index", "update-ref"} {
		for _, command := range userCommands {
			t.Run(command.name+" at "+moment, func(t *testing.T) {
				s := template.copy(t)
				s.intercept(moment, "set +e; "+command.script+"; true")
				s.integrate(s.pubs...)
				s.wantNothingLost()
			})
		}
	}
}

func TestUserActsAfterTheRound(t *testing.T) {
	slow(t)
	template := newUserScene(t)
	template.land(template.pubs...)
	for _, command := range userCommands {
		t.Run(command.name, func(t *testing.T) {
			t.Parallel()
			s := template.copy(t)
			s.act(command)
			s.wantNothingLost()
		})
	}
}

func TestNewBranchDuringTheRoundGetsNoFiles(t *testing.T) {
	f := newFixture(t)
	f.intercept("update-ref", "git switch -qc side")
	f.land(f.publish("a", report))
	f.sh("test ! -e results")
	f.wantStatus("")
}

func TestTheTreeDecidesWhetherToCommitAgain(t *testing.T) {
	template := newFixture(t)
	template.land(template.publish("a", files{"x/y": "a folder", "z": "a file", "gone.md": "x"}))
	pub := template.publish("a", files{"x": "now a file", "z/y": "now a folder"})
	template.land(pub)
	for _, c := range []struct {
		name, script string
		commits      int
	}{
		{"still there", "true", 0},
		{"squashed", "git reset -q --soft HEAD~; git commit -qm squashed", 0},
		{"reset --soft", "git reset -q --soft HEAD~", 1},
		{"reset --mixed", "git reset -q HEAD~", 1},
		{"reset --hard", "git reset -q --hard HEAD~", 1},
		{"stashed and popped", "git reset -q --soft HEAD~; git stash -q; git stash pop -q", 1},
		{"reverted", "git revert --no-edit HEAD", 1},
		{"deleted", "git rm -qr results; git commit -qm delete", 1},
		{"untracked", "git rm -qr --cached results; git commit -qm untrack", 1},
		{"one file deleted", "git rm -q results/review/a/x; git commit -qm delete", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := template.fork(t)
			f.sh(c.script)
			tip := f.Git("rev-parse", "main")
			f.land(pub)
			f.wantLanded(pub, Outcome{Commit: "main"})
			if got := f.Git("rev-list", "--count", tip+"..main"); got != fmt.Sprint(c.commits) {
				t.Errorf("%s new commits, want %d", got, c.commits)
			}
			f.wantStatus("")
			f.wantTidy()
		})
	}
}
