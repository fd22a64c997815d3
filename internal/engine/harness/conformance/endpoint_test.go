package conformance

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

// setup is a user's files and variables. In them <A> and <B> are the URLs of two providers.
type setup struct {
	cli   agenttest.CLI
	model string
	args  []string
	files map[string]string
	env   []string
	// want is what arrives where, or a part of drover's refusal.
	want string
}

const (
	claudeFileName = ".claude/settings.json"
	codexFileName  = ".codex/config.toml"
	piModelsName   = ".pi/agent/models.json"
	piSettingsName = ".pi/agent/settings.json"

	gatewayEnv = `"env":{"ANTHROPIC_BASE_URL":"<B>","ANTHROPIC_AUTH_TOKEN":"gateway","ANTHROPIC_API_KEY":""}`
	codexOnA   = "model_provider = 'a'\n[model_providers.a]\nname = 'a'\nbase_url = '<A>/v1'\n"
	piOnA      = `"a":{"baseUrl":"<A>","api":"anthropic-messages","apiKey":"$A_KEY","models":[{"id":"one"}]}`
)

func (s setup) install(t *testing.T) (*rig, *agenttest.Model) {
	r := newRig(t, s.cli, agenttest.APIKey)
	r.steps(agenttest.Say("Done."))
	other := agenttest.NewModel(t, agenttest.Steps(agenttest.Say("Done.")))
	r.dropLogin()
	fill := strings.NewReplacer("<A>", r.model.URL, "<B>", other.URL, "<HOME>", r.user.Home).Replace
	for _, entry := range append(s.env, "TMPDIR="+t.TempDir(), "PWD=<HOME>/project") {
		r.Environ = append(r.Environ, fill(entry))
	}
	r.user.WriteFile(t, "project/README", "")
	for name, text := range s.files {
		r.user.WriteFile(t, name, fill(text))
	}
	if s.cli == agenttest.Pi {
		r.Profile.Model = s.model
	}
	r.Profile.Args = s.args
	return r, other
}

// arrival words who got a request after the first skip ones, and all in it that says whose it is.
func arrival(name string, model *agenttest.Model, skip int) string {
	if len(model.Requests()) == skip {
		return ""
	}
	words := []string{name}
	for _, header := range []string{"X-Api-Key", "Authorization", "X-Team"} {
		words = append(words, model.Last().Header.Values(header)...)
	}
	return strings.Join(words, " ")
}

// dropLogin takes the endpoint and the key out of the user's variables.
func (r *rig) dropLogin() {
	r.Environ = slices.DeleteFunc(r.Environ, func(entry string) bool {
		return harness.Matches(entry, "ANTHROPIC_*", "MOCK_KEY*")
	})
}

// check judges the user's settings. A script answers for the CLI's version and options, which no
// setting changes and TestCheckAndMissingLogin asks of the real one. All else goes to the real CLI.
func (r *rig) check() error {
	adapter := r.adapter()
	traits := adapter.Traits()
	script := fmt.Sprintf("#!/bin/sh\ncase \"$*\" in --version|*--help) echo %s %s;; *) exec %s \"$@\";; esac\n",
		traits.Tested, strings.Join(traits.Flags, " "), agent.ShellWord(agenttest.Program(r, r.cli)))
	profile := r.Profile
	profile.Command = []string{r.write("quick-cli", script)}
	_, err := adapter.CheckAs(r.Context(), profile, harness.EnvOf(r.Environ))
	return err
}

func TestSameEndpointAndAccountAsInATerminal(t *testing.T) {
	t.Parallel()
	type files = map[string]string
	shell := []string{"ANTHROPIC_BASE_URL=<A>", "ANTHROPIC_API_KEY=shell"}
	for name, s := range map[string]setup{
		"claude gateway": {cli: agenttest.Claude, env: shell, want: "B Bearer gateway",
			files: files{claudeFileName: "{" + gatewayEnv + "}"}},
		"claude key and header in both": {cli: agenttest.Claude, want: "B settings red",
			env: append(shell, "ANTHROPIC_CUSTOM_HEADERS=X-Team: blue"),
			files: files{claudeFileName: `{"env":{"ANTHROPIC_BASE_URL":"<B>","ANTHROPIC_API_KEY":"settings",` +
				`"ANTHROPIC_CUSTOM_HEADERS":"X-Team: red"}}`}},
		"claude global file": {cli: agenttest.Claude, env: shell, want: "B Bearer gateway",
			files: files{".claude.json": "{" + gatewayEnv + "}"}},
		"claude proxy": {cli: agenttest.Claude, want: "B shell",
			env:   []string{"ANTHROPIC_BASE_URL=http://provider.invalid", "ANTHROPIC_API_KEY=shell"},
			files: files{claudeFileName: `{"env":{"HTTP_PROXY":"<B>","HTTPS_PROXY":"<B>"}}`}},
		"claude helper": {cli: agenttest.Claude, want: "A red-vault Bearer red-vault",
			env: []string{"ANTHROPIC_BASE_URL=<A>", "VAULT_TOKEN=vault"},
			files: files{claudeFileName: `{"apiKeyHelper":"sh ~/key","env":{"TEAM":"red"}}`,
				"key": "echo ${TEAM:-other}-$VAULT_TOKEN"}},
		"claude other folder": {cli: agenttest.Claude, env: append(shell, "CLAUDE_CONFIG_DIR=<HOME>/work"),
			want:  "B Bearer gateway",
			files: files{"work/settings.json": "{" + gatewayEnv + "}"}},

		"codex dotenv": {cli: agenttest.Codex, env: []string{"A_KEY=shell"}, want: "A Bearer dotenv",
			files: files{codexFileName: codexOnA + "env_key = 'A_KEY'",
				".codex/.env": "export A_KEY=\"dotenv\" # mine\n"}},
		"codex profile": {cli: agenttest.Codex, args: []string{"-p", "work"}, env: []string{"A_KEY=a", "B_KEY=b"},
			want: "B Bearer b",
			files: files{codexFileName: codexOnA + "env_key = 'A_KEY'",
				".codex/work.config.toml": "[model_providers.a]\nbase_url = '<B>/v1'\nenv_key = 'B_KEY'"}},
		"codex option": {cli: agenttest.Codex, args: []string{"-c", "model_provider=b"}, want: "B Bearer b red",
			env: []string{"B_KEY=b", "TEAM=red"},
			files: files{codexFileName: codexOnA +
				"[model_providers.b]\nname = 'b'\nbase_url = '<B>/v1'\nenv_key = 'B_KEY'\n" +
				"env_http_headers = {X-Team = 'TEAM'}"}},
		"codex gateway without a login": {cli: agenttest.Codex, env: []string{"OPENAI_API_KEY=shell"}, want: "A",
			files: files{codexFileName: codexOnA + "requires_openai_auth = true"}},
		"codex stored login": {cli: agenttest.Codex,
			env: []string{"OPENAI_API_KEY=shell", "OPENAI_BASE_URL=<B>/v1"}, want: "A Bearer stored",
			files: files{codexFileName: codexOnA + "requires_openai_auth = true",
				".codex/auth.json": `{"OPENAI_API_KEY":"stored"}`}},
		"codex ephemeral": {cli: agenttest.Codex, want: "A",
			files: files{codexFileName: "cli_auth_credentials_store = 'ephemeral'\n" + codexOnA +
				"requires_openai_auth = true",
				".codex/auth.json": `{"OPENAI_API_KEY":"stored"}`}},
		"codex helper": {cli: agenttest.Codex, env: []string{"TEAM=red", "VAULT_TOKEN=vault"},
			want: "A Bearer red-vault",
			files: files{codexFileName: codexOnA + "auth = {command = 'sh', args = ['key'], cwd = '.'}",
				".codex/key": "echo ${TEAM:-other}-$VAULT_TOKEN"}},

		"pi stored login": {cli: agenttest.Pi, model: "a/one", env: []string{"A_KEY=shell"}, want: "A stored",
			files: files{piModelsName: `{"providers":{` + piOnA + `}}`,
				".pi/agent/auth.json": `{"a":{"type":"api_key","key":"stored"}}`}},
		"pi enabled models": {cli: agenttest.Pi, env: []string{"A_KEY=a", "ANTHROPIC_API_KEY=b"}, want: "B b",
			files: files{piModelsName: `{"providers":{` + piOnA + `,"anthropic":{"baseUrl":"<B>"}}}`,
				piSettingsName: `{"defaultProvider":"a","defaultModel":"one",` +
					`"enabledModels":["anthropic/claude-sonnet-4-6"]}`}},
		"pi only key": {cli: agenttest.Pi, env: []string{"AI_GATEWAY_API_KEY=only"}, want: "B only",
			files: files{piModelsName: `{"providers":{"vercel-ai-gateway":{"baseUrl":"<B>"}}}`}},
		"pi helper and headers": {cli: agenttest.Pi, model: "a/one", want: "A red-vault team-blue",
			env: []string{"TEAM=red", "VAULT_TOKEN=vault", "MODEL_SECRET=blue", "ANTHROPIC_AUTH_TOKEN=token"},
			files: files{piModelsName: `{"providers":{"a":{"baseUrl":"<A>","api":"anthropic-messages",` +
				`"apiKey":"!echo ${TEAM:-other}-$VAULT_TOKEN",` +
				`"models":[{"id":"one","headers":{"X-Team":"team-${MODEL_SECRET}"}}]}}}`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, other := s.install(t)
			args := map[agenttest.CLI][]string{
				agenttest.Claude: {"--print"}, agenttest.Pi: {"--print"},
				agenttest.Codex: {"exec", "--skip-git-repo-check", "-c", "analytics.enabled=false", "--disable",
					"plugins"},
			}[s.cli]
			if r.Profile.Model != "" {
				args = append(args, "--model", r.Profile.Model)
			}
			direct := exec.CommandContext(t.Context(), agenttest.Program(t, s.cli), append(args, s.args...)...)
			direct.Dir, direct.Env, direct.Stdin = r.user.Home+"/project", r.Environ, strings.NewReader("Hello.")
			if output, err := direct.CombinedOutput(); err != nil {
				t.Fatalf("in a terminal: %v: %s", err, output)
			}
			terminal := arrival("A", r.model, 0) + arrival("B", other, 0)
			sentA, sentB := len(r.model.Requests()), len(other.Requests())

			if s.cli == agenttest.Claude {
				r.must(r.check()) // the others' refusals are also those of a launch
			}
			r.launch("Hello.", harness.Answered)
			drover := arrival("A", r.model, sentA) + arrival("B", other, sentB)
			r.equal("arrivals in a terminal and under drover", []string{terminal, drover}, []string{s.want, s.want})
		})
	}
}
