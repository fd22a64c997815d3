package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
	"github.com/drover-cli/drover/internal/ui/report"
)

// conformingWorker logs two lines, and waits while "hold" exists.
const conformingWorker = counted + `echo "reading $name"; echo "doubting $name" >&2
while [ -e "$SANDBOX/hold" ]; do sleep 0.1; done
echo "done with $name"; echo "all about $name" > report.md`

// TestConformance runs the same scenarios against both backends, each through its
// program. In the fleet the host is another clone, with a state folder of its own.
func TestConformance(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a Temporal server")
	}
	t.Parallel()
	s := newServer(t)
	backends := map[string]func(*testing.T) *rig{
		"local": func(t *testing.T) *rig {
			return &rig{Sandbox: drovertest.Scripted(t, oneAsk, conformingWorker, "")}
		},
		"fleet": func(t *testing.T) *rig {
			r := newRig(t, s, oneAsk, conformingWorker, "")
			r.host("a", 2)
			return r
		},
	}
	for name, scenario := range map[string]func(*rig){
		"typing again repeats nothing": typingAgainRepeatsNothing,
		"names and refusals":           namesAndRefusals,
		"cancel and retry":             cancelAndRetry,
		"inspect and logs":             inspectAndLogs,
		"report and page":              reportAndPage,
		"forget and list columns":      forgetAndListColumns,
		"spellings":                    spellingsArePaidForOnce,
		"on_finish":                    onFinishHearsOfAttentionAndTheEnd,
	} {
		for backend, open := range backends {
			t.Run(name+"/"+backend, func(t *testing.T) {
				t.Parallel()
				scenario(open(t))
			})
		}
	}
}

func (r *rig) program() string { return filepath.Base(r.Drover) }

func (r *rig) inspect(name string) (detail app.Detail) {
	r.T.Helper()
	r.Run("inspect", name, "--json").Exits(0).Decode(&detail)
	return detail
}

func typingAgainRepeatsNothing(r *rig) {
	list := r.list("x", "y")
	r.want("runs foreseen", work(r.Sandbox, 0, "2 pending", "batch", list, "--dry-run").Forecast.Runs, 2)
	r.wantStarts()
	work(r.Sandbox, 0, "2 published", "batch", list, "--no-integrate")
	r.want("result commits", commits(r.Sandbox), 0)
	work(r.Sandbox, 0, "2 integrated", "integrate")
	work(r.Sandbox, 0, "2 current", "batch", list)
	r.wantStarts("x", "y")
	r.want("result commits", commits(r.Sandbox), 2)
}

func namesAndRefusals(r *rig) {
	work(r.Sandbox, 0, "2 integrated", "batch", r.list("api", "api-docs"))
	api := r.inspect("api")
	r.want("the target that api names", api.Name, "api")
	r.want("the target that its run names", r.inspect(string(api.Run)).Name, "api")
	r.want("the target that a part in another case names", r.inspect("PI-DOCS").Name, "api-docs")
	r.wantIn(r.Run("inspect", "sources").Exits(1).Stderr, "is ambiguous")
	status := "`" + r.program() + " status`"
	r.wantIn(r.Run("retry", "nothing-like-it").Exits(1).Stderr, "is not a recorded target", status)
	r.wantIn(r.Run("resume", "--method", "other").Exits(1).Stderr, "no target is recorded under the method", status)
	r.wantIn(r.Run("cancel", "api").Exits(1).Stderr, "is integrated, so there is nothing to cancel")
	r.wantIn(r.Run("retry", "--all").Exits(0).Stdout, "There is no target to retry")
}

func cancelAndRetry(r *rig) {
	r.Write("hold", "")
	submitter := r.Start("batch", r.list("x"), "--json")
	r.AwaitLines("starts", 1)
	work(r.Sandbox, 0, "1 stopped", "cancel", "x")
	finished(r.Sandbox, submitter, 2, "1 stopped")
	work(r.Sandbox, 0, "1 stopped", "cancel", "x")
	r.wantIn(r.Run("acknowledge", "x").Exits(1).Stderr, "`"+r.program()+" retry` gives it another go")
	r.wantIn(r.inspect("x").Next[0].Command, r.program()+" retry ")

	r.remove("hold")
	work(r.Sandbox, 0, "1 pending", "retry", "x")
	r.Run("resume", "--detach").Exits(0)
	r.Await("the detached command to commit", func() bool { return commits(r.Sandbox) == 1 })
	r.wantStarts("x", "x")
}

func inspectAndLogs(r *rig) {
	r.Write("hold", "")
	list := r.list("x")
	submitter := r.Start("batch", list, "--json")
	r.AwaitLines("starts", 1)
	r.Await("the live log", func() bool { return strings.Contains(r.Run("logs", "x").Stdout, "doubting x") })
	follower := r.Start("logs", "x", "--follow")
	r.want("the launch's state", r.inspect("x").Launches[0].State, string(launch.Alive))
	r.remove("hold")
	finished(r.Sandbox, submitter, 0, "1 integrated")
	followed := follower.Finish().Exits(0).Stdout
	r.wantIn(followed, "work | doubting x", "work | done with x", "exit 0")
	r.want("copies of a followed line", strings.Count(followed, "reading x"), 1)

	// A target that is found current shows the run that made its result.
	work(r.Sandbox, 0, "1 current", "batch", list)
	r.want("launches", len(r.inspect("x").Launches), 1)
	r.wantIn(r.Run("logs", "x").Exits(0).Stdout, "done with x")
}

func reportAndPage(r *rig) {
	work(r.Sandbox, 0, "1 integrated", "batch", r.list("x"))
	work(r.Sandbox, 0, "1 published", "batch", r.list("y"), "--no-integrate")
	r.wantIn(r.Run("report", "--csv").Exits(0).Stdout, "integrated", "published")

	server := r.Command("serve", "--json")
	out, err := server.StdoutPipe()
	r.want("the pipe's error", err, nil)
	r.want("the error of starting serve", server.Start(), nil)
	defer func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}()
	var page struct{ URL string }
	r.want("the error of reading the address", json.NewDecoder(out).Decode(&page), nil)
	get := func(route string) string {
		response, err := http.Get(page.URL + route)
		r.want("the error of "+route, err, nil)
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	for _, name := range []string{"x", "y"} {
		key := "?key=" + pageKey(r.inspect(name).Target)
		r.wantIn(get("api/detail"+key), "all about "+name)
		r.wantIn(get("api/logs"+key), "done with "+name)
	}
	work(r.Sandbox, 0, "1 integrated", "integrate")
	r.Await("the page to follow", func() bool { return !strings.Contains(get("report.csv"), "published") })
}

func pageKey(t model.Target) string { return url.QueryEscape(report.Row{Target: t}.Key()) }

func onFinishHearsOfAttentionAndTheEnd(r *rig) {
	hook := `on_finish = ["sh", "-c", "cat > $SANDBOX/summary-$DROVER_EVENT; echo $DROVER_EVENT >> $SANDBOX/events"]`
	r.Commit(map[string]string{
		"drover.toml":     hook + "\n" + r.Read("workspace/drover.toml"),
		"tools/worker.sh": "#!/bin/sh\nkill -9 $PPID\n",
	})
	if r.server != nil {
		r.Git("push", "-q")
	}
	work(r.Sandbox, 3, "1 attention", "batch", r.list("x"))
	r.want("events", fmt.Sprint(r.Lines("events")), "[attention finished]")
	r.wantIn(r.Read("summary-finished"), `"attention":1`, r.program()+" acknowledge ")
	work(r.Sandbox, 0, "1 pending", "acknowledge", "x")
}
