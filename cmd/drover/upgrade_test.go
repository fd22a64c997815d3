package main

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
	"github.com/drover-cli/drover/internal/workspace/result"
)

func TestUpgradeDuringABatch(t *testing.T) {
	drovertest.Slow(t)
	t.Parallel()
	// Only the real release shows drift between a controller and an older child. The other case needs no Git history.
	t.Run("from the last release", func(t *testing.T) {
		upgradeDuringABatch(t, drovertest.Release(t, "drover", drovertest.LastRelease))
	})
	t.Run("from this source", func(t *testing.T) { upgradeDuringABatch(t, drovertest.Binary(t)) })
}

func upgradeDuringABatch(t *testing.T, older string) {
	const release = "v99.0.0"
	stamp := "-ldflags=-s -w -X github.com/drover-cli/drover/internal/sys/host.release=" + release
	newer := drovertest.Build(t, "drover", stamp)
	r := newRig(t, rigTwoSteps, "")
	r.Write("hook", `echo "$name $(drover --version)" >>"$SANDBOX/versions"`)
	installed := r.Path("drover")
	r.Drover = installed
	r.must(os.Symlink(older, installed))

	r.hold("a")
	controller := r.analyse(1, "a", "b")
	r.AwaitLines("versions", 1)
	r.must(os.Remove(installed))
	r.must(os.Symlink(newer, installed))
	r.Run("add", r.folders("c")[0]).Exits(0)
	r.killController(controller)
	r.kill(job.ChildRole)
	r.release("a")
	summary := r.Run("resume", "--json").Exits(0).Summary()
	r.wantSound(3)

	for _, line := range r.Lines("versions") {
		if strings.Contains(line, release) != strings.HasPrefix(line, "c ") {
			t.Errorf("a worker had the wrong drover: %s", line)
		}
	}
	for _, target := range summary.Targets {
		provenance, err := result.ReadProvenance(filepath.Join(r.Workspace, string(target.Result)))
		if err != nil || strings.Contains(provenance.Drover, release) != (path.Base(target.Identity) == "c") {
			t.Errorf("%s was run by drover %s: %v", target.Identity, provenance.Drover, err)
		}
	}
}

func TestUpgradedStateIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	a := r.folders("a")[0]
	r.Run("add", a).Exits(0)
	database, err := sql.Open("sqlite", r.glob("queue.db")[0])
	r.must(err)
	_, err = database.ExecContext(t.Context(), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)")
	r.must(err)
	r.must(database.Close())
	// A changed method would need a new snapshot.
	r.Commit(map[string]string{"methods/m/workflow.star": rigTwoSteps})

	before := r.stateDigests()
	for _, command := range [][]string{
		{"analyse", a}, {"add", a}, {"resume"}, {"status"}, {"inspect", a}, {"integrate"}, {"clean"},
		{"acknowledge", "--all"}, {"retry", "--all"}, {"cancel", "--all"}, {"doctor"},
	} {
		refusal := r.Run(command...).Exits(1)
		r.wantText(refusal.Stdout+refusal.Stderr, "newer drover")
		if after := r.stateDigests(); !maps.Equal(before, after) {
			t.Fatalf("%s changed the state:\n%v\n%v", command, before, after)
		}
	}
	r.wantStarts()
}

// stateDigests maps each file of the workspace's state to a digest of its content.
func (r *rig) stateDigests() map[string]string {
	digests := map[string]string{}
	state := os.DirFS(filepath.Join(r.State, "workspaces"))
	r.must(fs.WalkDir(state, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := fs.ReadFile(state, name)
		digests[name] = fmt.Sprintf("%.6x", sha256.Sum256(content))
		return err
	}))
	return digests
}
