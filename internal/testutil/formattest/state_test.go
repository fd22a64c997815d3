package formattest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

const (
	stateFixture = "state.txtar"
	// viewsFixture has what the release's own commands print of that state.
	viewsFixture = "views.txtar"
)

// remote is the locator of the target that is named for what becomes of it.
func remote(name string) string { return "forge.invalid/team/" + name }

func recordState(s sandbox, path string) {
	s.Run("analyse", remote("finished"), remote("stopped"), "--max-cost", "10").Exits(2)
	s.Run("analyse", remote("withheld"), "--method", "prompted", "--no-integrate").Exits(0)
	s.Run("analyse", remote("limited"), "--profile", "tuned", "--on-limit", "pause").Exits(3)
	s.Run("cancel", "limited").Exits(0)
	// The helper's own profile is on hold.
	settings := strings.Replace(s.Read("workspace/drover.toml"), `profile = "tuned"`, "", 1)
	s.Commit(map[string]string{"drover.toml": settings})
	s.interruptSession()
	s.interruptBatch()
	s.pack(path, "workspace", "workspace/.git/drover-state.json", "forge", "state/workspaces")

	// The views are of the fixture, which has seen a reboot.
	copied := newSandbox(s.T.(*testing.T))
	copied.Use(s.Drover)
	copied.unpack(path)
	var session struct{ Sessions []struct{ ID string } }
	copied.Run("sessions", "--json").Exits(0).Decode(&session)
	views := &txtar.Archive{}
	for _, command := range []string{
		"status", "report", "inspect finished", "inspect interrupted", "inspect doubted", "logs finished",
		"sessions " + session.Sessions[0].ID, "delegations",
	} {
		views.Files = append(views.Files, txtar.File{Name: command, Data: copied.neutralView(command)})
	}
	s.must(os.WriteFile(filepath.Join(filepath.Dir(path), viewsFixture), txtar.Format(views), 0o644))
}

// interruptSession leaves a delegation whose child has answered, and whose parent has not been told.
func (s sandbox) interruptSession() {
	s.Write("hold/session lead.1", "")
	s.Run("ask", "lead", "Go.", "--detach", "--max-cost", "10").Exits(0)
	s.Await("the child's answer", func() bool { return strings.Contains(s.view("delegations"), `"completed"`) })
	s.kill(s.Processes("__drive")...)
	s.letWorkersEnd()
}

// interruptBatch leaves a run in attention, one between its two steps, and one that has not begun.
func (s sandbox) interruptBatch() {
	s.Write("hold/doubted draft.1", "")
	s.Write("hold/interrupted draft.1", "")
	controller := s.Start("analyse", "--jobs", "2", "--max-cost", "10",
		remote("doubted"), remote("interrupted"), remote("waiting"))
	s.Await("both workers", func() bool {
		starts := s.Lines("starts")
		return slices.Contains(starts, "doubted draft.1") && slices.Contains(starts, "interrupted draft.1")
	})
	keeper, err := strconv.Atoi(s.Lines("keeper doubted draft.1")[0])
	s.must(err)
	s.kill(keeper)
	s.Await("attention", func() bool { return strings.Contains(s.view("status"), `"status":"attention"`) })
	s.must(controller.Process.Kill())
	controller.Finish()
	s.kill(s.Processes("__child")...)
	s.letWorkersEnd()
}

func (s sandbox) kill(pids ...int) {
	for _, pid := range pids {
		s.must(syscall.Kill(pid, syscall.SIGKILL))
		s.Await("a process to end", func() bool { return !slices.Contains(s.Processes(""), pid) })
	}
}

func (s sandbox) letWorkersEnd() {
	s.must(os.RemoveAll(s.Path("hold")))
	s.Await("all processes to end", func() bool { return len(s.Processes("")) == 0 })
}

func (s sandbox) view(command string) string {
	s.T.Helper()
	return s.Run(append(strings.Fields(command), "--json")...).Exits(0).Stdout
}

var (
	// A launch's ID is a digest of its path.
	launchID  = regexp.MustCompile(`"[0-9a-f]{20}"`)
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)
)

// neutralView is a view without what depends on where and when it is taken.
func (s sandbox) neutralView(command string) []byte {
	began := time.Now()
	text := launchID.ReplaceAllString(s.neutralizer()(s.view(command)), `"a-launch"`)
	return []byte(timestamp.ReplaceAllStringFunc(text, func(written string) string {
		at, err := time.Parse(time.RFC3339, written)
		if err == nil && at.After(began) && at.Before(time.Now()) {
			return "now"
		}
		return written
	}))
}

func TestAReleasedStateShowsAllThatItHeld(t *testing.T) {
	eachRelease(t, stateFixture, func(t *testing.T, path string) {
		s := newSandbox(t)
		s.unpack(path)
		views, err := txtar.ParseFile(filepath.Join(filepath.Dir(path), viewsFixture))
		s.must(err)
		for _, view := range views.Files {
			// Advice is worded anew by each release, and is not stored.
			for _, loss := range drovertest.Lost(view.Data, s.neutralView(view.Name), "next", "generated_at") {
				t.Errorf("%s: %s", view.Name, loss)
			}
		}
	})
}

func TestAReleasedStateIsFinishedWithoutPayingTwice(t *testing.T) {
	eachRelease(t, stateFixture, func(t *testing.T, path string) {
		s := newSandbox(t)
		s.unpack(path)

		s.Run("recover").Exits(0)
		s.wantStarts("session lead.2")
		if prompt := s.Read("prompt session lead.2"); strings.Count(prompt, "by session helper.1") != 1 {
			t.Errorf("the parent was told:\n%s", prompt)
		}
		s.must(os.Remove(s.Path("starts")))

		s.Run("acknowledge", "doubted").Exits(0)
		s.Run("integrate", "withheld").Exits(0)
		s.Run("resume").Exits(2)
		s.wantStarts("interrupted review.1", "doubted draft.1", "doubted review.1", "waiting draft.1", "waiting review.1")

		reports := map[string]string{}
		for _, target := range s.targets(0, "status") {
			if target.Status == "integrated" {
				reports[target.Name] = s.Git("show", "HEAD:"+target.Result+"/report.md")
			}
			if target.Name == "interrupted" && target.CostUSD != 0.5 {
				t.Errorf("two launches of $0.25 have cost $%v", target.CostUSD)
			}
		}
		for _, name := range []string{"finished", "interrupted", "doubted", "waiting"} {
			if want := "by " + name + " draft.1\nby " + name + " review.1"; reports[name] != want {
				t.Errorf("the report on %s is %q", name, reports[name])
			}
		}
		if reports["withheld"] != "by withheld analyse.1" {
			t.Errorf("the withheld report is %q", reports["withheld"])
		}
	})
}
