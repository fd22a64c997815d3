package api

import (
	"fmt"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/model"
)

func TestWhereRequestsGo(t *testing.T) {
	const local = "http://127.0.0.1:8080"
	for _, c := range []struct{ provider, baseURL, keyEnv, env, want string }{
		{"anthropic", "", "", "ANTHROPIC_API_KEY=k", "{https://api.anthropic.com ANTHROPIC_API_KEY}"},
		{"anthropic", "", "", "OPENAI_API_KEY=k", "$ANTHROPIC_API_KEY is not set"},
		{"anthropic", "", "", "ANTHROPIC_API_KEY=k ANTHROPIC_BASE_URL=" + local, "{" + local + " ANTHROPIC_API_KEY}"},
		{"anthropic", "", "MINE", "MINE=k ANTHROPIC_BASE_URL=" + local, "give the profile a base_url"},
		{"anthropic", local + "/v1/", "MINE", "MINE=k ANTHROPIC_BASE_URL=http://other", "{" + local + " MINE}"},
		{"openai", local, "", "", "{" + local + "/v1 }"},
		{"openai", local + "/beta/openai/chat/completions", "", "", "{" + local + "/beta/openai }"},
		{"openai", local, "MINE", "OPENAI_API_KEY=k", "$MINE is not set"},
		{"openai", local, "gsk_hunter2", "", "that key_env names is not set"},
		{"openai", "", "", "OPENAI_BASE_URL=http://me:hunter2@host", "$OPENAI_BASE_URL is recorded"},
	} {
		profile := model.ProfileSettings{Provider: c.provider, BaseURL: c.baseURL, KeyEnv: c.keyEnv}
		got := fmt.Sprint(EndpointOf(profile, harness.EnvOf(strings.Fields(c.env))))
		if !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestEveryBadSettingIsNamed(t *testing.T) {
	problems := fmt.Sprint(New().Validate(model.ProfileSettings{
		Provider: "ollama", BaseURL: "https://host/v1?key=hunter2", KeyEnv: "sk-hunter2", ContextWindow: 128,
		MaxOutputTokens: -1, Allow: []string{"shell"}, Args: []string{"-x"},
	}))
	for _, want := range []string{
		`"ollama"`, "needs a model", "base_url", "key_env is", "context_window", "max_output_tokens", "no shell", "args",
	} {
		if !strings.Contains(problems, want) {
			t.Errorf("the problems lack %q: %s", want, problems)
		}
	}
	if strings.Contains(problems, "hunter2") {
		t.Errorf("the problems quote a secret: %s", problems)
	}
}
