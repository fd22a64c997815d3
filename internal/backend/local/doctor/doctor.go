// Package doctor checks that a workspace is ready for an unattended night, and
// that its records keep drover's invariants.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/confine"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/sys/state"
	"github.com/drover-cli/drover/internal/workspace/method"
)

// Verdict is the outcome of one check.
type Verdict string

// The verdicts. Only Fail makes doctor exit with 1.
const (
	OK   Verdict = "ok"
	Warn Verdict = "warn"
	Fail Verdict = "fail"
)

// Report collects the findings.
type Report app.CheckReport

func (r *Report) add(name string, verdict Verdict, format string, args ...any) {
	r.Checks = append(r.Checks, app.Check{Name: name, Verdict: string(verdict), Detail: fmt.Sprintf(format, args...)})
	r.OK = r.OK && verdict != Fail
}

// expect adds a failure for err, and otherwise the good news.
func (r *Report) expect(name string, err error, format string, args ...any) bool {
	if err != nil {
		r.add(name, Fail, "%v", err)
	} else {
		r.add(name, OK, format, args...)
	}
	return err == nil
}

// Examine makes every check. It starts no worker.
func Examine(ctx context.Context, q *local.Queue, options app.CheckOptions) app.CheckReport {
	r := Report{OK: true}
	branch, branchErr := q.Workspace.Branch(ctx)
	identityErr := q.Workspace.CheckIdentity(ctx)
	r.expect("git", errors.Join(branchErr, identityErr), "results are committed to %s in %s", branch, q.Workspace.Root)
	for _, profile := range r.examineMethod(ctx, q, options.Selection) {
		r.examineProfile(ctx, profile)
	}
	jobs, workers := cmp.Or(options.Jobs, app.DefaultJobs), cmp.Or(options.Workers, model.DefaultWorkers)
	r.add("workers", OK, "the provider sees at most %d workers at once (%d jobs of %d)", jobs*workers, jobs, workers)
	r.examineState(q)
	r.examineRecords(ctx, q)
	r.examineSessions(ctx, q)
	return app.CheckReport(r)
}

// examineMethod returns the profiles that the method runs or, in a workspace
// that has agents and no method, those of the agents.
func (r *Report) examineMethod(ctx context.Context, q *local.Queue, selection method.Selection) []model.Profile {
	m, err := method.Select(ctx, q.Workspace, selection, "")
	// An uncommitted method is meant to run, so that stays a failure.
	if errors.Is(err, method.ErrNone) && selection.Method == "" && len(q.Workspace.MethodFolders()) == 0 {
		if settings, _ := q.Workspace.Config(); len(settings.Agents) > 0 {
			return r.examineAgents(ctx, q, selection, settings)
		}
	}
	if !r.expect("method", err, "%s is committed, at %.12s", m.Name, m.Commit) {
		return nil
	}
	r.examineFilters(ctx, q.Workspace, m.Results)
	return m.Profiles()
}

func (r *Report) examineProfile(ctx context.Context, profile model.Profile) {
	adapter, err := registry.For(profile.Settings.Harness)
	if err != nil {
		r.add("harness", Fail, "profile %s: %v", profile.Name, err)
		return
	}
	findings, err := adapter.Check(ctx, profile.Settings)
	if err != nil {
		r.add("harness", Fail, "profile %s: %v", profile.Name, err)
		return
	}
	program := strings.TrimSpace(findings.Program + " " + findings.Version)
	program = cmp.Or(program, strings.Join(profile.Settings.Command, " "))
	r.add("harness", OK, "profile %s runs %s", profile.Name, program)
	for _, warning := range findings.Warnings {
		r.add("harness", Warn, "profile %s: %s", profile.Name, warning)
	}
}

func (r *Report) examineState(q *local.Queue) {
	if err := confine.Available(); err != nil {
		r.add("confinement", Warn, "%v; pi and confined commands will be refused", err)
	} else {
		r.add("confinement", OK,
			"Landlock is available for pi and confined commands; claude and codex confine themselves")
	}
	if !r.expect("worktrees", q.State.Create(), "they go under %s, outside the workspace", q.State.Runs()) {
		return
	}
	r.expect("locking", q.State.CheckLocking(), "locks exclude on the state folder's file system")
	for _, path := range []string{string(q.State), q.Workspace.Root} {
		r.examineDisk(path)
	}
}

func (r *Report) examineDisk(path string) {
	room, err := host.RoomAt(path)
	if err != nil {
		r.add("disk", Fail, "%v", err)
		return
	}
	inodes := "no fixed number of"
	if room.Inodes != math.MaxUint64 {
		inodes = fmt.Sprint(room.Inodes)
	}
	gibibytes := float64(room.Bytes) / (1 << 30)
	r.expect("disk", state.CheckRoom(path), "%.1f GiB and %s inodes free at %s", gibibytes, inodes, path)
}

func (r *Report) examineRecords(ctx context.Context, q *local.Queue) {
	checked, problems, err := q.Verify(ctx)
	for _, problem := range problems {
		r.add("records", Fail, "%s", problem)
	}
	if len(problems) == 0 && !r.expect("records", err, "%d runs checked; every invariant holds", checked) {
		return
	}
	r.examineResults(ctx, q)
}
