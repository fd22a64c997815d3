//go:build crashpoints

package integrate

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/workspace"
)

const victimVariable = "INTEGRATE_TEST_VICTIM"

type victim struct {
	Workspace  workspace.Workspace
	JournalDir string
	Pubs       []Publication
}

func TestMain(m *testing.M) {
	if task := os.Getenv(victimVariable); task != "" {
		var v victim
		if err := json.Unmarshal([]byte(task), &v); err != nil {
			panic(err)
		}
		err := New(v.Workspace, v.JournalDir).Integrate(context.Background(), v.Pubs, func([]Outcome) error {
			crash.Point("before record")
			return nil
		})
		if err != nil {
			panic(err)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// killAt integrates in a process that dies at point, and returns the points that it reached.
func (f *fixture) killAt(point string, pubs ...Publication) []string {
	f.T.Helper()
	task, err := json.Marshal(victim{f.in.ws, filepath.Dir(f.in.journalFile), pubs})
	must(f.T, err)
	dir := f.T.TempDir()
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), victimVariable+"="+string(task), "DROVER_CRASH_DIR="+dir, "DROVER_CRASH_AT="+point)
	out, _ := cmd.CombinedOutput()
	if killed := !cmd.ProcessState.Exited(); killed != (point != "") || len(out) > 0 {
		f.T.Fatalf("at %q: %v\n%s", point, cmd.ProcessState, out)
	}
	// The process that removes the victim's index.lock keeps this until it has.
	lock, err := lease.Wait(f.T.Context(), f.Path(".git/drover/integration"))
	must(f.T, err)
	lock.Release()
	trace, err := os.ReadFile(filepath.Join(dir, "trace"))
	must(f.T, err)
	return slices.Compact(strings.Split(strings.TrimSpace(string(trace)), "\n"))
}

// crashFixture has an update and a new result waiting.
func crashFixture(t *testing.T) (*fixture, []Publication) {
	f := newFixture(t)
	f.integrate(f.publish("a", files{"report.md": "old", "gone.md": "x"}))
	return f, []Publication{f.publish("a", files{"report.md": "new", "more.md": "y"}), f.publish("b", report)}
}

func TestKilledAtEveryPoint(t *testing.T) {
	slow(t)
	template, pubs := crashFixture(t)
	points := template.fork(t).killAt("", pubs...)
	if !slices.Contains(points, "after move branch") {
		t.Fatalf("points %q", points)
	}
	for _, point := range points {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			f := template.fork(t)
			f.killAt(point, pubs...)
			f.sh("test ! -L .git/index.lock")
			f.land(pubs...)
			f.sh("test $(git rev-list --count main) = 4")
			f.wantStatus("")
			f.wantTidy()
		})
	}
}

// statesOfACrash are the points at which a kill leaves the user something different to see.
var statesOfACrash = []string{
	"after place a result file", "after place result files", "after replace index", "after move branch",
}

func TestUserActsAfterACrash(t *testing.T) {
	slow(t)
	template := newUserScene(t)
	for _, point := range statesOfACrash {
		for _, command := range userCommands {
			t.Run(point+" then "+command.name, func(t *testing.T) {
				t.Parallel()
				s := template.copy(t)
				s.killAt(point, s.pubs...)
				s.act(command)
				s.integrate(s.pubs...)
				s.wantNothingLost()
			})
		}
	}
}

// The commit has the staged results in its tree, and has let the index go.
func TestCommitInAnEditorKeepsWhatItTookUp(t *testing.T) {
	slow(t)
	template, pubs := crashFixture(t)
	for branch, script := range map[string]string{"main": "true", "side": "git switch -qc side"} {
		t.Run(branch, func(t *testing.T) {
			t.Parallel()
			f := template.fork(t)
			f.killAt("after replace index", pubs...)
			f.sh(script)
			finish := f.pauseUser("commit-msg", "git commit -qm mine")
			f.land(pubs...)
			finish()
			f.sh("git cat-file -e HEAD:results/review/b/report.md")
			f.wantStatus("")
		})
	}
}

// Each command is stopped where it does not hold the index's lock, before the
// round takes that, and goes on only when the round waits for it or is over.
func TestUserCommandThatSpansTheRound(t *testing.T) {
	template := newUserScene(t)
	const staged = "echo mine >mine.md; git add mine.md"
	for _, c := range []struct{ name, setup, hook, script string }{
		{"commit has read the index", staged, "fsmonitor", "git commit -qm mine"},
		{"commit has written the index", staged, "commit-msg", "git commit -qm mine"},
		{"amend has read the index", staged, "fsmonitor", "git commit -q --amend -m mine"},
		{"merge has read the index", "true", "fsmonitor", "git merge -q --no-edit topic"},
		{"reset has written the index", "true", "post-index-change", "git reset -q --hard HEAD~"},
		{"switch away has written the index", "true", "post-index-change", "git switch -q topic"},
		{"switch back has written the index", "git switch -q topic", "post-index-change", "git switch -q main"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := template.copy(t)
			s.sh("git checkout -q todo.md; " + c.setup)
			s.watchWaits()
			finish := s.pauseUser(c.hook, c.script)
			s.resumeUserWhenAwaited()
			s.integrate(s.pubs...)
			finish()
			s.sh("echo mine >todo.md")
			s.wantNothingLost()
		})
	}
}

// The command begins under the lock, reads the old index, and would write that
// back if the lock were gone when it gets that far.
func TestCommandThatReadTheOldIndexMeetsTheLock(t *testing.T) {
	s := newUserScene(t)
	s.sh("echo mine >mine.md; git add mine.md")
	s.watchWaits()
	s.intercept("update-index", s.pausing("fsmonitor", "git commit -qm mine"))
	s.resumeUserWhenAwaited()
	s.integrate(s.pubs...)
	s.finishUser()
	s.wantStatus("A  mine.md\n M todo.md")
	s.wantNothingLost()
}

func (f *fixture) watchWaits() { f.T.Setenv("DROVER_CRASH_DIR", f.state) }

func (f *fixture) resumeUserWhenAwaited() {
	if runtime.GOOS != "linux" {
		f.T.Skip("only on Linux can a round see the user's commands")
	}
	ctx := f.T.Context()
	go func() {
		for ctx.Err() == nil {
			trace, _ := os.ReadFile(filepath.Join(f.state, "trace"))
			if strings.Contains(string(trace), "while awaiting git commands") {
				_ = os.Remove(filepath.Join(f.state, "paused"))
				return
			}
			time.Sleep(time.Millisecond)
		}
	}()
}

func TestLockLeftByAPowerCutIsRemoved(t *testing.T) {
	f := newFixture(t)
	must(t, os.Symlink("held-by-drover", f.Path(".git/index.lock")))
	f.integrate()
	f.wantTidy()
}

func TestKilledAgainDuringTheRepair(t *testing.T) {
	template, pubs := crashFixture(t)
	for _, point := range []string{
		"before place result files", "after place a result file", "before replace index", "after replace index",
		"after write integration.json",
	} {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			f := template.fork(t)
			f.killAt("before move branch", pubs...)
			f.killAt(point)
			outcomes := f.integrate()
			for _, pub := range pubs {
				f.wantLanded(pub, outcomes[pub.Run])
			}
			f.wantStatus("")
			f.wantTidy()
		})
	}
}

func TestEditAfterTheCrashIsKept(t *testing.T) {
	template, pubs := crashFixture(t)
	const file = "results/review/b/report.md"
	for point, status := range map[string]string{
		"after place result files": "?? " + file, "before move branch": "?? " + file, "after move branch": " M " + file,
	} {
		t.Run(point, func(t *testing.T) {
			t.Parallel()
			f := template.fork(t)
			f.killAt(point, pubs...)
			f.Write(file, "mine")
			outcomes := f.integrate()
			f.wantLanded(pubs[0], outcomes[pubs[0].Run])
			if refused := outcomes[pubs[1].Run].Refusal != ""; refused == (point == "after move branch") {
				t.Errorf("outcome %+v", outcomes[pubs[1].Run])
			}
			f.sh("grep -q mine " + file)
			f.wantStatus(status)
			f.wantTidy()
		})
	}
}

func TestEditToACommitThatLandedIsKept(t *testing.T) {
	f, pubs := crashFixture(t)
	f.killAt("before record", pubs...)
	f.sh("echo mine >results/review/b/report.md; git commit -qa --amend -m mine")
	tip := f.Git("rev-parse", "main")
	if got := f.integrate()[pubs[1].Run]; got.Commit != tip || f.Git("rev-parse", "main") != tip {
		t.Errorf("outcome %+v", got)
	}
	f.wantStatus("")
}

func TestRepairWaitsForTheUsersLock(t *testing.T) {
	slow(t)
	f, pubs := crashFixture(t)
	f.killAt("before move branch", pubs...)
	f.Write(".git/index.lock", "")
	if got := f.integrate()[pubs[0].Run]; !strings.Contains(got.Refusal, "index.lock exists") {
		t.Fatalf("outcome %+v", got)
	}
	f.sh("rm .git/index.lock")
	f.wantLanded(pubs[0], f.integrate()[pubs[0].Run])
	f.wantStatus("")
}
