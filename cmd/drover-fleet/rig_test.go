package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

const oneAsk = `
def analyse(target):
    return ask("work", "go", outputs = ["report.md"])
`

// The parts of a worker's script. Each start adds "TARGET HOST" to the file starts.
const (
	counted = `name=${DROVER_TARGET##*/}; echo "$name $FLEET_HOST" >> "$SANDBOX/starts"` + "\n"
	gated   = `echo $$ > "$SANDBOX/pid-$name-$FLEET_HOST"
until [ -e "$SANDBOX/open" ] || [ -e "$SANDBOX/open-$FLEET_HOST" ]; do sleep 0.1; done` + "\n"
	reports = `echo "$name by $FLEET_HOST" > report.md` + "\n"
)

// rig is a bare origin, and the submitter's clone of it, in which Run runs drover-fleet.
type rig struct {
	*drovertest.Sandbox
	server *server
}

func newRig(t testing.TB, s *server, workflow, worker, settings string) *rig {
	t.Helper()
	r := &rig{Sandbox: drovertest.Scripted(t, workflow, worker, settings), server: s}
	r.Drover = drovertest.BuildWithRace(t, "drover-fleet")
	r.Env = append(r.Env, "GORACE=halt_on_error=1 atexit_sleep_ms=0", "TEMPORAL_ADDRESS="+s.address())
	r.GitIn(r.Root, "init", "-q", "--bare", "-b", "main", "origin.git")
	r.Git("remote", "add", "origin", r.Path("origin.git"))
	r.Git("push", "-q", "-u", "origin", "main")
	return r
}

// clone is another clone with a state folder of its own. It spells origin differently.
func (r *rig) clone(name string) *drovertest.Sandbox {
	r.T.Helper()
	c := *r.Sandbox
	c.Workspace, c.State = r.Path(name), r.Path(name+"-state")
	c.Env = append(slices.Clone(r.Env), "DROVER_STATE="+c.State, "FLEET_HOST="+name)
	r.GitIn(r.Root, "clone", "-q", "file://"+r.Path("origin.git"), name)
	r.T.Cleanup(func() { drovertest.KillAll(c.State) })
	return &c
}

// host is a clone in which a worker runs.
type host struct {
	*drovertest.Sandbox
	jobs   int
	flags  []string
	worker *drovertest.Process
}

func (r *rig) host(name string, jobs int, flags ...string) *host {
	r.T.Helper()
	h := &host{Sandbox: r.clone(name), jobs: jobs, flags: flags}
	h.start()
	r.T.Cleanup(func() {
		if said := h.kill(); r.T.Failed() {
			r.T.Logf("the worker on %s said:\n%s", name, said)
		}
	})
	return h
}

func (h *host) start() {
	h.worker = h.Start(append([]string{"worker", "--jobs", fmt.Sprint(h.jobs)}, h.flags...)...)
}

// kill kills the worker alone, and returns what it had said.
func (h *host) kill() string {
	if h.worker == nil {
		return ""
	}
	defer func() { h.worker = nil }()
	_ = h.worker.Process.Kill()
	return h.worker.Finish().Stderr
}

// list makes a source for each name and writes the list of them.
func (r *rig) list(names ...string) string {
	r.T.Helper()
	if r.Read("sources/seed/README.md") == "" {
		r.Sources("seed")
	}
	var text strings.Builder
	for _, name := range names {
		if r.Read("sources/"+name+"/README.md") == "" {
			if err := os.CopyFS(r.Path("sources/"+name), os.DirFS(r.Path("sources/seed"))); err != nil {
				r.T.Fatal(err)
			}
		}
		fmt.Fprintln(&text, r.locator(name))
	}
	file := "list-" + names[0] + fmt.Sprint(len(names))
	r.Write(file, text.String())
	return r.Path(file)
}

func (r *rig) locator(name string) string { return "file://" + r.Path("sources/"+name) }

func numbered(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("t%03d", i))
	}
	return names
}

// started lists, sorted, the target of every worker start.
func (r *rig) started() (names []string) {
	for _, line := range r.Lines("starts") {
		names = append(names, strings.Fields(line)[0])
	}
	slices.Sort(names)
	return names
}

func (r *rig) wantStarts(names ...string) {
	r.T.Helper()
	if got := r.started(); !slices.Equal(got, names) {
		r.T.Fatalf("workers started for %v, want %v", got, names)
	}
}

// commits counts the result commits on a clone's branch.
func commits(clone *drovertest.Sandbox) int {
	return len(strings.Fields(clone.Git("log", "--format=%(trailers:key=Drover-Run,valueonly)")))
}

func (r *rig) originRefs(kind string) []string {
	return strings.Fields(r.GitIn(r.Path("origin.git"), "for-each-ref", "--format=%(refname)", "refs/drover/"+kind))
}

// work runs a command with --json, and checks its exit code and its counts, such as "2 integrated, 1 stopped".
func work(clone *drovertest.Sandbox, code int, want string, args ...string) drovertest.Summary {
	clone.T.Helper()
	return finished(clone, clone.Start(append(args, "--json")...), code, want)
}

func finished(clone *drovertest.Sandbox, p *drovertest.Process, code int, want string) drovertest.Summary {
	clone.T.Helper()
	result := p.Finish().Exits(code)
	summary := result.Summary()
	if got := counts(summary); want != "" && got != want {
		clone.T.Fatalf("%v: %s, want %s\n%s\n%s", p.Args[1:], got, want, result.Stdout, result.Stderr)
	}
	return summary
}

func counts(summary drovertest.Summary) string {
	var parts []string
	for _, status := range model.Statuses {
		if n := summary.Counts[status]; n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", status))
		}
	}
	return strings.Join(parts, ", ")
}

func kill(p *drovertest.Process) {
	_ = p.Process.Kill()
	p.Finish()
}

// pid is that of a gated worker, once it has started.
func (r *rig) pid(target, host string) (pid int) {
	r.T.Helper()
	r.Await("the worker of "+target, func() bool {
		_, err := fmt.Sscanln(r.Read("pid-"+target+"-"+host), &pid)
		return err == nil
	})
	return pid
}

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func (r *rig) want(what string, got, want any) {
	r.T.Helper()
	if got != want {
		r.T.Fatalf("%s: %v, want %v", what, got, want)
	}
}

func (r *rig) wantIn(text string, parts ...string) {
	r.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.T.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

func (r *rig) remove(name string) {
	r.T.Helper()
	if err := os.Remove(r.Path(name)); err != nil {
		r.T.Fatal(err)
	}
}
