package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/agenttest"
	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// ownAgent runs a pinned CLI as its user would, outside drover.
func ownAgent(t *testing.T, s *drovertest.Sandbox, user agenttest.User, cli agenttest.CLI, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), agenttest.Program(t, cli), args...)
	cmd.Dir, cmd.Env = s.Path("home"), append([]string{"DROVER_STATE=" + s.State}, user.Env...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s %v: %v\n%s", cli, args, err, out)
	}
}

func TestSkillIsFoundByEachCLI(t *testing.T) {
	t.Parallel()
	for _, cli := range agenttest.CLIs() {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			s, model := drovertest.New(t), agenttest.NewModel(t, agenttest.Steps(agenttest.Say("Hello.")))
			user := agenttest.NewUser(t, cli, agenttest.APIKey, model)
			s.Env = append(s.Env, "HOME="+user.Home)
			s.Run("skill", string(cli)).Exits(0)
			prompt, offer := []string{"-p", "Hello."}, "Analyse repositories, folders or documents with drover"
			if cli == agenttest.Codex {
				offer = "- drover: " // it lists every skill to the mock model by name alone
				prompt = []string{
					"exec", "--skip-git-repo-check", "-c", "analytics.enabled=false",
					"-c", "check_for_update_on_startup=false", "Hello.",
				}
			}
			ownAgent(t, s, user, cli, append(prompt, "--model", user.Profile.Model)...)
			if !strings.Contains(model.Last().Body, offer) {
				t.Errorf("the model was not offered the skill:\n%s", model.Last().System)
			}
		})
	}
}

func TestMCPServesClaudeCode(t *testing.T) {
	t.Parallel()
	s := liveSandbox(t)
	model := agenttest.NewModel(t, agenttest.Steps(
		agenttest.Tool("mcp__drover__start", `{"targets": ["example.com/acme/api"], "dry_run": true}`),
		agenttest.Say("Done.")))
	user := agenttest.NewUser(t, agenttest.Claude, agenttest.APIKey, model)
	s.Git("config", "user.name", "Test")
	s.Git("config", "user.email", "test@example.com")
	ownAgent(t, s, user, agenttest.Claude, "mcp", "add", "drover", "--", s.Drover, "-C", s.Workspace, "mcp")
	ownAgent(t, s, user, agenttest.Claude,
		"-p", "What would run?", "--model", user.Profile.Model, "--allowedTools", "mcp__drover")
	if got := strings.Join(model.Last().Results(), ""); !strings.Contains(got, `"forecast":{"runs":1`) {
		t.Errorf("the model got %s", got)
	}
}
