package main

import (
	"net/http"
	"testing"

	"github.com/drover-cli/drover/internal/model"
)

func gitHostsLimitHoldsItsTargetsAlone(t *testing.T, s *server) {
	r := newRig(t, s, oneAsk, counted+reports, "")
	r.host("a", 1)
	forge := r.Forge()
	r.list("x", "y", "z")
	r.Write("list", forge.URL+"x\n"+forge.URL+"y\n"+r.locator("z"))
	forge.Refuse(http.StatusTooManyRequests, "3600")
	held := work(r.Sandbox, 3, "2 pending, 1 integrated", "batch", r.Path("list"), "--on-limit", "pause")
	r.want("holds", len(held.Holds), 1)
	r.want("cause", held.Holds[0].Cause, model.HeldForRateLimit)

	// A new command probes at once, and then waits as the host says.
	forge.Refuse(http.StatusTooManyRequests, "1")
	before := forge.Refused.Load()
	waiting := r.Start("resume", "--json")
	r.Await("a probe", func() bool { return forge.Refused.Load() > before })
	forge.Serve()
	finished(r.Sandbox, waiting, 0, "3 integrated")
	r.wantStarts("x", "y", "z")
}
