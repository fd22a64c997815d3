package conformance

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

func TestClaudeStopsAtItsAllowanceAndGoesOnLater(t *testing.T) {
	t.Parallel()
	r := newRig(t, agenttest.Claude, agenttest.APIKey)
	r.play(func(agenttest.Request) agenttest.Reply { return agenttest.Write("notes.md", "more") })
	// A request costs $0.000603.
	r.Allowance.USD = 0.001
	r.used(r.launch("Review.", harness.Capped), 2)
	r.lacks("what the model was told", r.model.Last().Body, "USD budget")

	// The request that passes the allowance is the last that the turn needs.
	r.play(func(agenttest.Request) agenttest.Reply { return agenttest.Say("Done.") })
	r.Allowance.USD = 0.0001
	report := r.launch("Continue.", harness.Answered)
	r.used(report, 1)
	r.promptsAre("Review.", "Continue.")
	r.equal("reply", []string{report.Reply}, []string{"Done."})

	// A profile's own budget is no cap that the operator could raise.
	r.play(func(agenttest.Request) agenttest.Reply { return agenttest.Write("notes.md", "more") })
	r.Profile.Args = []string{"--max-budget-usd", "0.0001"}
	r.launch("Again.", harness.Spent)
}

func TestAPriceThatClaudeGuessedIsNoCost(t *testing.T) {
	t.Parallel()
	r := newRig(t, agenttest.Claude, agenttest.APIKey)
	r.play(func(agenttest.Request) agenttest.Reply { return agenttest.Say("Done.") })
	r.Profile.Model = "a-gateways-model"
	if guessed := r.launch("Review.", harness.Answered).Usage; guessed.Cost() != nil || guessed.EstimatedUSD == 0 {
		t.Errorf("without prices the usage is %+v", guessed)
	}
	r.Profile.Prices = listPrices()
	priced := r.launch("Again.", harness.Answered)
	r.used(priced, 1)
	if priced.Usage.EstimatedUSD != 0 {
		t.Errorf("the guess is counted beside the prices: %+v", priced.Usage)
	}
}

func TestOverageIsNotNotional(t *testing.T) {
	t.Parallel()
	r := newRig(t, agenttest.Claude, agenttest.Subscription)
	r.steps(agenttest.Say("Done."))
	provider, err := url.Parse(r.model.URL)
	r.must(err)
	proxy := httputil.NewSingleHostReverseProxy(provider)
	beyondThePlan := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Anthropic-Ratelimit-Unified-Status", "rejected")
		w.Header().Set("Anthropic-Ratelimit-Unified-Overage-Status", "allowed")
		proxy.ServeHTTP(w, request)
	}))
	defer beyondThePlan.Close()
	r.Environ = append(r.Environ, "ANTHROPIC_BASE_URL="+beyondThePlan.URL)
	if used := r.launch("Review.", harness.Answered).Usage; used.Notional || !used.Overage || used.KnownUSD == 0 {
		t.Errorf("the usage is %+v", used)
	}
}
