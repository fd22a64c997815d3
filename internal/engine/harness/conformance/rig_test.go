package conformance

import (
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/confine"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

// rig is a session of a real CLI or the built-in worker, with a model whose script can be changed between launches.
type rig struct {
	*session
	cli    agenttest.CLI
	user   agenttest.User
	model  *agenttest.Model
	script atomic.Pointer[agenttest.Script]
}

func (r *rig) play(script agenttest.Script) { r.script.Store(&script) }

func (r *rig) steps(replies ...agenttest.Reply) { r.play(agenttest.Steps(replies...)) }

func newRig(t *testing.T, cli agenttest.CLI, login agenttest.Login) *rig {
	t.Helper()
	if testing.Short() && !cli.BuiltIn() {
		t.Skip("runs a real agent CLI")
	}
	if cli == agenttest.Pi {
		agenttest.Require(t, confine.Available())
	}
	r := &rig{cli: cli}
	r.model = agenttest.NewModel(t, func(request agenttest.Request) agenttest.Reply {
		return (*r.script.Load())(request)
	})
	r.user = agenttest.NewUser(t, cli, login, r.model)
	r.session = newSession(t, r.user.Profile, r.user.Env)
	return r
}

func eachCLI(t *testing.T, login agenttest.Login, test func(*rig)) {
	each(t, agenttest.CLIs(), login, test)
}

// eachAgent is eachCLI with the built-in worker too, which always has a key.
func eachAgent(t *testing.T, login agenttest.Login, test func(*rig)) {
	each(t, append(agenttest.CLIs(), agenttest.BuiltIn()...), login, test)
}

func each(t *testing.T, agents []agenttest.CLI, login agenttest.Login, test func(*rig)) {
	for _, cli := range agents {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			test(newRig(t, cli, login))
		})
	}
}

// used requires the usage of so many requests, at 3, 15 and 0.3 dollars per million tokens.
func (r *rig) used(report harness.Report, requests int64) {
	r.Helper()
	got := report.Usage
	const each = (3*agenttest.InputTokens + 15*agenttest.OutputTokens + 0.3*agenttest.CacheReadTokens) / 1e6
	cost := float64(requests) * each
	if got.InputTokens != requests*agenttest.InputTokens || got.OutputTokens != requests*agenttest.OutputTokens ||
		got.CacheReadTokens != requests*agenttest.CacheReadTokens || math.Abs(got.KnownUSD-cost) > 1e-9 ||
		got.CostUnknown || got.TokensUnknown {
		r.Errorf("usage = %+v, want that of %d requests and $%g", got, requests, cost)
	}
}

func listPrices() *model.Prices { return &model.Prices{Input: 3, Output: 15, CacheRead: new(0.3)} }

// promptsAre compares the user's turns, which a CLI may have joined into one message.
func (r *rig) promptsAre(want ...string) {
	r.Helper()
	got := strings.Fields(strings.Join(r.model.Last().Prompts(), " "))
	r.equal("prompts", got, strings.Fields(strings.Join(want, " ")))
}
