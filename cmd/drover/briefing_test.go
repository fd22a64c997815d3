package main

import (
	"strings"
	"testing"

	"github.com/drover-cli/drover/internal/testutil/drovertest"
)

// wrappedAgent knows only what its prompt says. It hands that back, with the source's README.
const wrappedAgent = `#!/bin/sh
prompt=$(cat)
source=$(printf '%s\n' "$prompt" | sed -n 's/^The source to study is in \(.*\)\. It is read-only.*/\1/p')
printf '%s\n' "$prompt" | cat - "$source/README.md" >report.md
echo '{"database": "none"}' >summary.json
`

func TestACommandThatPassesOnItsBriefingWrapsAnAgent(t *testing.T) {
	t.Parallel()
	const workflow = `def analyse(target):
    inputs = {"hint.txt": "Try the README."}
    return ask("r", "Which database?", ["report.md", "summary.json"], inputs, schema = "schema.json")
`
	s := drovertest.Scripted(t, workflow, `cat - "$DROVER_BRIEFING" | "$DROVER_WORKTREE/tools/agent"`, "")
	s.Commit(map[string]string{
		"tools/agent": wrappedAgent, "AGENTS.md": "Be exact.\n",
		"methods/m/schema.json": `{"type": "object", "required": ["database"]}`,
	})
	s.Run("analyse", s.Sources("the-source")[0]).Exits(0)
	got := resultFile(s, "report.md")
	for _, want := range []string{
		"Which database?\n\n---\nBe exact.\n", ": report.md, summary.json.", `"required"`, "Try the README.",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the agent was not told %q:\n%s", want, got)
		}
	}
	if strings.Contains(got, "Relative paths") || !strings.HasSuffix(strings.TrimSpace(got), "the-source") {
		t.Errorf("the agent must find the source by its path alone:\n%s", got)
	}
}
