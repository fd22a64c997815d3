package main

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/sys/state"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func cleanUnused(s *drovertest.Sandbox, want app.Unused, names ...string) {
	s.T.Helper()
	var done struct{ Unused app.Unused }
	s.Run(append([]string{"clean", "--json"}, names...)...).Exits(0).Decode(&done)
	if !strings.Contains(done.Unused.Skipped, want.Skipped) {
		s.T.Errorf("clean skipped %q, want %q", done.Unused.Skipped, want.Skipped)
	}
	if want.Skipped != "" {
		done.Unused.Skipped = want.Skipped
	}
	if done.Unused != want {
		s.T.Errorf("clean removed %+v, want %+v", done.Unused, want)
	}
}

func (r *rig) editMethod(version int) {
	r.Commit(map[string]string{"methods/m/workflow.star": fmt.Sprint(rigOneStep, "# ", version, "\n")})
}

func TestCleanRemovesTheSnapshotsThatNoRunNeeds(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.analyse(1, "done").Finish().Exits(0)
	r.editMethod(1)
	r.hold("running")
	controller := r.analyse(1, "running")
	r.awaitStarts(2)
	r.editMethod(2)
	r.Run("add", r.folders("waiting")[0]).Exits(0)

	cleanUnused(r.Sandbox, app.Unused{Snapshots: 1})
	r.release("running")
	controller.Finish().Exits(0)
	if !r.crashAt(crashSite{point: "before remove snapshot"}).run("clean") {
		t.Fatal("the point was not reached")
	}
	cleanUnused(r.Sandbox, app.Unused{Snapshots: 2})
	if left := r.glob("methods/*"); len(left) > 0 {
		t.Errorf("left: %s", left)
	}
	r.analyse(1, "later").Finish().Exits(0)
	r.wantStarts("done draft", "running draft", "waiting draft", "later draft")
}

func TestCleanRemovesTheTryRefsThatNothingNames(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	sources := r.folders("dropped", "kept")
	for i, source := range sources {
		r.Write("workspace/methods/m/workflow.star", fmt.Sprint(rigOneStep, "# ", i, "\n"))
		r.Run("try", source).Exits(0)
	}
	cleanUnused(r.Sandbox, app.Unused{})
	cleanUnused(r.Sandbox, app.Unused{Snapshots: 1, TryRefs: 1}, sources[0])

	// The provenance of a trial that is committed names the trial's commit.
	r.Git("commit", "-qam", "Keep the method")
	r.Run("analyse", sources[1]).Exits(0)
	cleanUnused(r.Sandbox, app.Unused{Snapshots: 1})
	r.wantStarts("dropped draft", "kept draft")
	if refs := strings.Fields(r.Git("for-each-ref", "--format=%(refname)", "refs/drover/try")); len(refs) != 1 {
		t.Errorf("the refs are %s", refs)
	}
}

// otherBuild is a copy of drover with another digest.
func otherBuild(s *drovertest.Sandbox, name string) string {
	program, err := os.ReadFile(s.Drover)
	if err != nil {
		s.T.Fatal(err)
	}
	s.Write(name, string(program)+name)
	if err := os.Chmod(s.Path(name), 0o700); err != nil {
		s.T.Fatal(err)
	}
	return s.Path(name)
}

// It is not parallel: a process that another test forked could hold a new build open for writing.
func TestCleanSparesTheBinariesThatAnyWorkspaceNeeds(t *testing.T) {
	s := newTeam(t, leadAndHelper, "")
	sources := s.Sources("a", "b")
	other := *s.Sandbox
	other.Workspace = s.Path("other")
	s.GitIn(s.Root, "clone", "-q", s.Workspace, other.Workspace)
	other.Drover = otherBuild(s.Sandbox, "queued")
	other.Run("add", sources[0]).Exits(0)
	other.Drover = otherBuild(s.Sandbox, "asked")
	other.Run("ask", "lead", "Go.").Exits(0)
	older := *s.Sandbox
	older.Drover = otherBuild(s.Sandbox, "finished")
	older.Run("analyse", sources[1]).Exits(0)

	// Records that cannot be read may need any binary.
	unreadable := filepath.Join(s.State, "workspaces", "newer")
	s.Write(strings.TrimPrefix(unreadable, s.Root)+"/queue.db", "")
	database, err := sql.Open("sqlite", filepath.Join(unreadable, "queue.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer database.Close()
	const newerFormat = "CREATE TABLE goose_db_version AS SELECT 999 AS version_id"
	if _, err := database.ExecContext(t.Context(), newerFormat); err != nil {
		t.Fatal(err)
	}
	cleanUnused(s.Sandbox, app.Unused{Snapshots: 1, Skipped: "newer drover"})
	if err := os.RemoveAll(unreadable); err != nil {
		t.Fatal(err)
	}
	cleanUnused(s.Sandbox, app.Unused{Binaries: 1})

	other.Drover = s.Drover
	other.Run("resume").Exits(0)
	other.Run("ask", "lead", "Again.", "--session", team{&other}.sessions()[0].ID).Exits(0)
	cleanUnused(&other, app.Unused{Snapshots: 2, Binaries: 2})
}

func TestCleanLeavesWhatAnIntakeMayHavePinned(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	r.analyse(1, "a").Finish().Exits(0)
	release := state.Dir(filepath.Dir(r.glob("runs")[0])).HoldPins(t.Context())
	cleanUnused(r.Sandbox, app.Unused{Skipped: "recording new work"})
	release()
	cleanUnused(r.Sandbox, app.Unused{Snapshots: 1})
}
