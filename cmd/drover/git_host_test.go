package main

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model"
)

func TestAGitHostsLimitHoldsItsTargetsAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	forge := r.Forge()
	r.Sources("a", "b", "c")
	forge.Refuse(http.StatusTooManyRequests, "3600")
	r.Write("list", forge.URL+"a\n"+forge.URL+"b\n"+forge.URL+"c\n"+r.folders("d")[0])

	held := r.Run("batch", r.Path("list"), "--json", "--jobs", "1", "--on-limit", "pause", "--turns", r.Path("turns"))
	summary := held.Exits(3).Summary()
	r.wantStatuses(summary, "pending/git_host_held", "pending", "pending", "integrated")
	if holds := summary.Holds; len(holds) != 1 || !strings.Contains(forge.URL, holds[0].GitHost) ||
		holds[0].Cause != model.HeldForRateLimit || time.Until(holds[0].Until) < 50*time.Minute {
		t.Fatalf("the holds are %+v, want the host's, for an hour", holds)
	}
	r.wantText(r.Run("status").Stdout, "Git host 127.0.0.1:", "on hold for a rate limit until")
	if turns := r.Read("turns"); turns != "" {
		t.Errorf("a held target has had its turn: %s", turns)
	}

	// A new command probes once, with the request that reads Retry-After, and waits until it is interrupted.
	before := forge.Refused.Load()
	waiting := r.Start("batch", r.Path("list"))
	r.Await("the probe", func() bool { return forge.Refused.Load() > before && len(r.Status().Holds) == 1 })
	r.must(waiting.Process.Signal(syscall.SIGTERM))
	waiting.Finish().Exits(3)
	if refused := forge.Refused.Load(); before != 2 || refused != 4 {
		t.Errorf("the host was asked %d times by the first command, and %d in all; want 2 and 4", before, refused)
	}

	forge.Serve()
	if done := r.Run("resume", "--json").Exits(0).Summary(); len(done.Holds) > 0 {
		t.Errorf("the holds are still %+v", done.Holds)
	}
	r.wantStarts("a draft", "b draft", "c draft", "d draft")
}

func TestAGitHostsOutageIsRiddenOut(t *testing.T) {
	t.Parallel()
	r := newRig(t, rigOneStep, "")
	forge := r.Forge()
	r.Sources("a", "b")
	r.Run("analyse", forge.URL+"a").Exits(0)
	forge.Refuse(http.StatusServiceUnavailable, "")
	// The controller asks for a's head, and b's pinned child clones.
	controller := r.Start("analyse", "--json", forge.URL+"a", forge.URL+"b")
	r.Await("the hold", func() bool { return r.Status().Counts[model.Pending] == 2 && len(r.Status().Holds) == 1 })
	forge.Serve()
	result := controller.Finish().Exits(0)
	r.wantStatuses(result.Summary(), "current", "integrated")
	r.wantText(result.Stderr, "on hold for an outage", "503", "is lifted")
}
