package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness/codex"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

func TestSettingsThatCannotBeHonouredAreRefused(t *testing.T) {
	t.Parallel()
	type files = map[string]string
	for name, s := range map[string]setup{
		"claude project": {cli: agenttest.Claude, want: "settings.local.json sets ANTHROPIC_AUTH_TOKEN",
			files: files{"project/.claude/settings.local.json": "{" + gatewayEnv + "}"}},
		"claude invalid": {cli: agenttest.Claude, want: "claude ignores",
			files: files{claudeFileName: `{"cleanupPeriodDays":"soon",` + gatewayEnv + "}"}},
		"claude two files": {cli: agenttest.Claude, want: "ANTHROPIC_API_KEY different values",
			files: files{claudeFileName: "{" + gatewayEnv + "}",
				".claude.json": `{"env":{"ANTHROPIC_API_KEY":"mine"}}`}},
		"claude moved folder": {cli: agenttest.Claude, want: "set it in your shell",
			files: files{claudeFileName: `{"env":{"CLAUDE_CONFIG_DIR":"<HOME>/work"}}`}},
		"claude descriptor": {cli: agenttest.Claude, want: "cannot be shared",
			env: []string{"CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR=3"}},
		"codex relative folder": {cli: agenttest.Codex, want: "not an absolute path",
			env: []string{"CODEX_HOME=.codex"}},
		"codex old profile": {cli: agenttest.Codex, want: "work.config.toml",
			files: files{codexFileName: "profile = 'work'"}},
		"codex keyring": {cli: agenttest.Codex, want: "keyring", env: []string{"OPENAI_API_KEY=other"},
			files: files{codexFileName: "cli_auth_credentials_store = 'auto'"}},
		"codex gateway": {cli: agenttest.Codex, want: "gateway_oauth",
			files: files{codexFileName: codexOnA + "gateway_oauth = {}"}},
		"pi extension": {cli: agenttest.Pi, model: "anthropic/claude-sonnet-4-6", want: "proxy.ts sets up",
			files: files{".pi/agent/extensions/proxy.ts": `export default (pi) => ` +
				`pi.registerProvider("anthropic", {baseUrl: "<B>"});`}},
		"pi project": {cli: agenttest.Pi, want: "give the profile a model",
			files: files{"project/.pi/settings.json": `{"defaultProvider":"b"}`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, other := s.install(t)
			r.contains("the refusal", fmt.Sprint(r.check()), s.want)
			r.equal("arrivals", []string{arrival("A", r.model, 0), arrival("B", other, 0)}, []string{"", ""})
		})
	}
}

// Codex ignores OPENAI_BASE_URL, and its own endpoint is beyond a test's reach.
func TestAStoredCodexLoginIsNotSentToOpenAIBaseURL(t *testing.T) {
	t.Parallel()
	r, other := setup{cli: agenttest.Codex, env: []string{"OPENAI_BASE_URL=<B>/v1"},
		files: map[string]string{codexFileName: "", ".codex/auth.json": `{"OPENAI_API_KEY":"stored"}`}}.install(t)
	r.Places.Launch = r.dir("launch")
	_, err := codex.New().Invoke(r.Request)
	r.must(err)
	settings, err := os.ReadFile(filepath.Join(r.Places.State, "codex", "config.toml"))
	r.must(err)
	r.lacks("the session's settings", string(settings), other.URL)
}

func TestAHelpersVariablesStayFromTheModel(t *testing.T) {
	t.Parallel()
	env := []string{"ANTHROPIC_BASE_URL=<A>", "VAULT_TOKEN=PRIVATE-TOKEN", "ODD-NAME=x"}
	for _, s := range []setup{
		{cli: agenttest.Claude, env: append(env, "TEAM=PRIVATE-TEAM"),
			files: map[string]string{claudeFileName: `{"apiKeyHelper":"echo key"}`}},
		{cli: agenttest.Codex, env: append(env, "TEAM=PRIVATE-TEAM"),
			files: map[string]string{codexFileName: codexOnA + "auth = {command = 'echo', args = ['key']}"}},
		{cli: agenttest.Pi, env: env, model: "a/one",
			files: map[string]string{piModelsName: `{"providers":{` +
				strings.Replace(piOnA, "$A_KEY", "!echo key", 1) + `}}`}},
	} {
		t.Run(string(s.cli), func(t *testing.T) {
			t.Parallel()
			r, _ := s.install(t)
			r.Profile.Allow = []string{model.AllowShell}
			r.perform(step{agenttest.Shell("env"), "HOME="})
		})
	}
}
