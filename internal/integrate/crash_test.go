//go:build crashpoints

package integrate

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/crash"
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
		err := json.Unmarshal([]byte(task), &v)
		if err == nil {
			err = New(v.Workspace, v.JournalDir).Integrate(context.Background(), v.Pubs, func([]Outcome) error {
				crash.Point("before record")
				return nil
			})
		}
		if err != nil {
			panic(err)
		}
		return
	}
	m.Run()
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

// G2: whatever the user does between the crash and the repair.
func TestKilledAtEveryPoint(t *testing.T) {
	f, pubs := crashFixture(t)
	points := f.killAt("", pubs...)
	if !slices.Contains(points, "after move branch") {
		t.Fatalf("points %q", points)
	}
	for _, point := range points {
		for name, c := range map[string]struct{ script, check string }{
			"nothing":    {"true", "test $(git rev-list --count main) = 4"},
			"commit":     {"echo mine >notes.md; git commit -qam mine", "git show main:notes.md | grep -q mine"},
			"commit all": {"echo mine >mine.md; git add -A; git commit -qm mine", "git show main:mine.md"},
			"amend":      {"git commit -q --amend -m amended", "git log main | grep -q amended"},
			"switch":     {"git switch -qc side", "git switch -q main"},
		} {
			if strings.HasSuffix(point, "replace index") && name != "nothing" {
				continue // the index is locked, so the user's git refuses
			}
			t.Run(point+" then "+name, func(t *testing.T) {
				f, pubs := crashFixture(t)
				f.killAt(point, pubs...)
				f.sh(c.script)
				f.land(pubs...)
				f.wantStatus("")
				f.sh(c.check + "; test -z \"$(git log main | grep Drover-Run | sort | uniq -d)\"")
				f.wantStatus("")
				f.wantTidy()
			})
		}
	}
}

func TestKilledAgainDuringTheRepair(t *testing.T) {
	for _, point := range []string{"before place result files", "after place a result file", "before replace index", "after replace index", "after write integration.json"} {
		t.Run(point, func(t *testing.T) {
			f, pubs := crashFixture(t)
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
	const file = "results/review/b/report.md"
	for point, status := range map[string]string{
		"after place result files": "?? " + file, "before move branch": "?? " + file, "after move branch": " M " + file,
	} {
		t.Run(point, func(t *testing.T) {
			f, pubs := crashFixture(t)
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

func TestCommitThatLandedIsNotMadeAgain(t *testing.T) {
	for _, script := range []string{"git revert --no-edit HEAD", "echo mine >results/review/b/report.md; git commit -qa --amend -m mine"} {
		f, pubs := crashFixture(t)
		f.killAt("before record", pubs...)
		f.sh(script)
		tip := f.Git("rev-parse", "main")
		if got := f.integrate()[pubs[1].Run]; got.Commit == "" || f.Git("rev-parse", "main") != tip {
			t.Errorf("after %s: outcome %+v", script, got)
		}
		f.wantStatus("")
	}
}

func TestRepairWaitsForTheUsersLock(t *testing.T) {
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
