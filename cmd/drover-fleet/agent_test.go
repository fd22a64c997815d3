package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// The host alone has the CLI and its key.
func realAgentWorksOnAHost(t *testing.T, s *server) {
	model := agenttest.NewModel(t, agenttest.Steps(agenttest.Write("report.md", "by the agent"), agenttest.Say("Done.")))
	user := agenttest.NewUser(t, agenttest.Claude, agenttest.APIKey, model)
	r := newRig(t, s, oneAsk, "", user.ProfileTOML("agent"))
	submitters := r.Env
	r.Env = slices.Clone(r.Env)
	for _, entry := range user.Env {
		if strings.HasPrefix(entry, "PATH=") {
			entry += ":" + filepath.Dir(drovertest.Binary(t))
		}
		r.Env = append(r.Env, entry)
	}
	r.host("a", 1)
	r.Env = submitters

	done := work(r.Sandbox, 0, "1 integrated", "batch", r.list("x"), "--profile", "agent", "--max-cost", "5").Targets[0]
	r.want("the report", r.Read("workspace/"+string(done.Result)+"/report.md"), "by the agent")
	r.want("it has a cost", done.CostUSD != nil && *done.CostUSD > 0, true)
	r.want("the key that the model saw", model.Last().Credential, user.Credential)
}
