package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

func realAgentWorksOnAHost(t *testing.T, s *server) {
	model := agenttest.NewModel(t, agenttest.Steps(agenttest.Write("report.md", "by the agent"), agenttest.Say("Done.")))
	user := agenttest.NewUser(t, agenttest.Claude, agenttest.APIKey, model)
	r := withAgentsHost(t, s, user)

	done := work(r.Sandbox, 0, "1 integrated", "batch", r.list("x"), "--profile", "agent", "--max-cost", "5").Targets[0]
	r.want("the report", r.Read("workspace/"+string(done.Result)+"/report.md"), "by the agent")
	r.want("it has a cost", done.CostUSD != nil && *done.CostUSD > 0, true)
	r.want("the key that the model saw", model.Last().Credential, user.Credential)
}

func capPausesTheBuiltInWorkerOnAHost(t *testing.T, s *server) {
	const tokensPerRequest = agenttest.InputTokens + agenttest.CacheReadTokens + agenttest.OutputTokens
	model := agenttest.NewModel(t, agenttest.Steps(
		agenttest.Write("report.md", "by the agent"), agenttest.Read("a"), agenttest.Read("b"), agenttest.Say("Done.")))
	r := withAgentsHost(t, s, agenttest.NewUser(t, agenttest.API, agenttest.APIKey, model))

	r.Run("batch", r.list("x"), "--profile", "agent", "--max-tokens", fmt.Sprint(2*tokensPerRequest)).Exits(3)
	r.want("the requests under the cap", len(model.Requests()), 2)
	done := work(r.Sandbox, 0, "1 integrated", "resume", "--max-tokens", "100000").Targets[0]
	r.want("the report", r.Read("workspace/"+string(done.Result)+"/report.md"), "by the agent")
	r.want("all requests", len(model.Requests()), 4)
	r.want("their tokens", *done.Tokens, int64(4*tokensPerRequest))
}

// withAgentsHost has a profile "agent", and one host, which alone has the user's environment.
func withAgentsHost(t *testing.T, s *server, user agenttest.User) *rig {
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
	return r
}
