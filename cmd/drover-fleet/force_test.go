package main

import (
	"testing"

	"github.com/drover-cli/drover/internal/model"
)

func interruptedForceIsFinishedByTypingItAgain(t *testing.T, s *server) {
	// The second forced run waits for "open". A fleet may place its targets in any order.
	const holdsFifth = `if [ "$(wc -l <"$SANDBOX/starts")" -eq 5 ]; then` + "\n" + gated + "fi\n"
	r := newRig(t, s, oneAsk, counted+holdsFifth+reports, "")
	r.host("a", 1)
	list := r.list("x", "y", "z")
	work(r.Sandbox, 0, "3 integrated", "batch", list)
	forced := r.Start("batch", list, "--force")
	r.AwaitLines("starts", 5)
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
