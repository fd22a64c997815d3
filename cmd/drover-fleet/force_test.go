package main

import (
	"testing"

	"github.com/drover-cli/drover/internal/model"
)

func interruptedForceIsFinishedByTypingItAgain(t *testing.T, s *server) {
	// Once "hold" exists, y waits for "open".
	const holdsY = `if [ $name = y ] && [ -e "$SANDBOX/hold" ]; then` + "\n" + gated + "fi\n"
	r := newRig(t, s, oneAsk, counted+holdsY+reports, "")
	r.host("a", 1)
	list := r.list("x", "y", "z")
	work(r.Sandbox, 0, "3 integrated", "batch", list)
	r.Write("hold", "")
	forced := r.Start("batch", list, "--force")
	r.pid("y", "a")
	r.Await("a forced result", func() bool { return len(r.started()) >= 5 && r.Status().Counts[model.Pending] <= 1 })
	kill(forced)

	again := r.Start("batch", list, "--force", "--json")
	r.Await("the second command to take over", func() bool { return r.Status().Counts[model.Published] == 0 })
	r.Write("open", "")
	result := again.Finish().Exits(0)
	r.wantIn(result.Stderr, "finishes an earlier --force")
	r.wantStarts("x", "x", "y", "y", "z", "z")
}

func stoppedForceIsFinishedByTypingItAgain(t *testing.T, s *server) {
	const failsY = `[ $name != y ] || [ -e "$SANDBOX/mended" ] || exit 1` + "\n"
	r := newRig(t, s, oneAsk, counted+failsY+reports, "")
	r.host("a", 1)
	list := r.list("x", "y")
	r.Run("batch", list, "--force").Exits(2)
	r.Write("mended", "")
	r.wantIn(r.Run("batch", list, "--force").Exits(0).Stderr, "is retried")
	r.wantStarts("x", "y", "y")
}
