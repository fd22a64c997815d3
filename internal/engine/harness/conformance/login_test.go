package conformance

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/engine/harness/registry"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

func TestCheckAndMissingLogin(t *testing.T) {
	t.Parallel()
	eachCLI(t, agenttest.APIKey, func(r *rig) {
		adapter, err := registry.For(r.Profile.Harness)
		r.must(err)
		found, err := adapter.(agent.Harness).CheckAs(r.Context(), r.Profile, harness.EnvOf(r.Environ))
		r.must(err)
		tested := adapter.(agent.Harness).Traits().Tested
		if found.Version != tested || !found.ReportsTokens || found.ReportsCost != (r.cli != agenttest.Codex) {
			r.Errorf("findings = %+v", found)
		}
		r.lacks("the warnings", strings.Join(found.Warnings, "\n"), "untested")
		if requests := r.model.Requests(); len(requests) > 0 {
			r.Errorf("the check sent the model %d requests", len(requests))
		}

		r.Environ = slices.DeleteFunc(r.Environ, func(entry string) bool {
			return strings.HasSuffix(entry, r.user.Credential)
		})
		if r.cli == agenttest.Pi {
			// A custom provider would send the variable's name as its key.
			r.Profile.Model = "anthropic/claude-sonnet-4-6"
		}
		r.steps(agenttest.Say("Nobody should get this far."))
		r.used(r.launch("Hello.", harness.Rejected), 0)
	})
}

func TestResumeAfterANewLogin(t *testing.T) {
	t.Parallel()
	eachCLI(t, agenttest.Subscription, func(r *rig) {
		r.steps(agenttest.Write("half.md", "half"), agenttest.Fail(agenttest.BadLogin))
		r.launch("Review.", harness.Rejected)
		for _, file := range []string{".claude/.credentials.json", ".codex/auth.json", ".pi/agent/auth.json"} {
			r.must(os.RemoveAll(filepath.Join(r.user.Home, file)))
		}
		r.Environ = append(r.Environ, "ANTHROPIC_API_KEY=dummy-new-key", "CODEX_API_KEY=dummy-new-key")
		r.steps(agenttest.Say("Done."))
		report := r.launch("Continue.", harness.Answered)
		if report.Usage.Notional || r.model.Last().Credential != "dummy-new-key" {
			r.Errorf("usage = %+v with the credential %q", report.Usage, r.model.Last().Credential)
		}
		r.promptsAre("Review.", "Continue.")
	})
}

func TestOtherUsualSetups(t *testing.T) {
	t.Parallel()
	const key = "dummy-other-key"
	for name, c := range map[string]struct {
		cli               agenttest.CLI
		model, file, text string
		env               []string
	}{
		"claude settings": {cli: agenttest.Claude, model: "sonnet", file: ".claude/settings.json",
			text: "\uFEFF" + `{"env":{"ANTHROPIC_BASE_URL":"URL",` +
				`"ANTHROPIC_AUTH_TOKEN":"` + key + `","API_TIMEOUT_MS":600000}}`},
		"codex variables": {cli: agenttest.Codex, file: ".codex/config.toml",
			env: []string{"OPENAI_BASE_URL=URL/v1", "OPENAI_API_KEY=" + key}},
		"codex literal token": {cli: agenttest.Codex, model: "mock-model", file: ".codex/config.toml",
			text: "model_provider = 'p'\n[model_providers.p]\nname = 'p'\nbase_url = 'URL/v1'\n" +
				"experimental_bearer_token = '" + key + "'\n"},
		"pi literal key": {cli: agenttest.Pi, model: "maker/bare", file: ".pi/agent/models.json",
			text: `{"providers":{"p":{"baseUrl":"URL","api":"anthropic-messages","apiKey":"` + key + `", // mine` +
				"\n" + `"models":[{"id":"maker/bare"},]}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, c.cli, agenttest.APIKey)
			r.dropLogin()
			for _, entry := range c.env {
				r.Environ = append(r.Environ, strings.Replace(entry, "=URL", "="+r.model.URL, 1))
			}
			fill := strings.NewReplacer(`"URL`, `"`+r.model.URL, `'URL`, `'`+r.model.URL)
			r.user.WriteFile(t, c.file, fill.Replace(c.text))
			r.Profile.Model = c.model
			r.steps(agenttest.Write("report.md", "ok"), agenttest.Say("Done."))
			report := r.launch("Review.", harness.Answered)
			got := []string{r.output("report.md"), r.model.Last().Credential}
			r.equal("file and credential", got, []string{"ok", key})
			r.equal("models", report.Usage.Models, []string{r.model.Last().Model})
			r.contains("the secrets", strings.Join(r.invocation.Secrets, " "), key)
			if report.Usage.Notional || report.Usage.CostUnknown != (c.cli != agenttest.Claude) {
				t.Errorf("usage = %+v", report.Usage)
			}
			settings, _ := os.ReadFile(filepath.Join(r.Places.State, "codex", "config.toml"))
			r.lacks("the session's settings", string(settings), key)
		})
	}
}
