package harness

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness/overlay"
)

// hookTimeout is as good as none: a CLI would run the tool on half a copy of the source.
const hookTimeout = 24 * time.Hour

// hookFailure is the report on an answer that may rest on searches of an empty folder.
const hookFailure = "the hook that shows the source to the agent's tools did not run or failed, " +
	"so its answer is not used; allow hooks in the CLI's policy and the profile's args, " +
	"and check the disk's free space"

// hookGroup is an entry of the hooks setting, which Claude Code and Codex share.
type hookGroup struct {
	Matcher string        `json:"matcher,omitempty" toml:"matcher,omitempty"`
	Hooks   []hookCommand `json:"hooks" toml:"hooks"`
}

type hookCommand struct {
	Type    string `json:"type" toml:"type"`
	Command string `json:"command" toml:"command"`
	Seconds int    `json:"timeout" toml:"timeout"`
}

func overlayOf(places Places) overlay.Overlay {
	state := filepath.Join(workerDir(places), "overlay")
	return overlay.Overlay{Source: places.Source, Output: places.Output, State: state}
}

// prepareOverlay gives a launch that has a source its view of it.
func (p *plan) prepareOverlay() error {
	if p.Places.Source == "" {
		return nil
	}
	p.overlay = new(overlayOf(p.Places))
	p.overlay.Outputs = present(strings.Split(p.env["DROVER_OUTPUTS"], "\n"))
	p.intent.Hooked = true
	return os.MkdirAll(p.overlay.State, 0o700)
}

// hooks runs the overlay's hook before the tools that match, and at the start, to show that hooks run at all.
func (p *plan) hooks(tools string) map[string][]hookGroup {
	if !p.intent.Hooked {
		return nil
	}
	hooks := []hookCommand{{"command", shellLine(p.overlay.Hook(p.Places.Drover)), int(hookTimeout.Seconds())}}
	return map[string][]hookGroup{"SessionStart": {{Hooks: hooks}}, "PreToolUse": {{Matcher: tools, Hooks: hooks}}}
}

// needsOverlay is true of a described call whose answer would be wrong, and look right, in an empty folder.
func needsOverlay(call string) bool {
	tool, _, _ := strings.Cut(strings.ToLower(call), " ")
	return matches(tool, "grep", "glob", "find", "ls", "bash", "shell")
}

func shellWord(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func shellLine(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = shellWord(word)
	}
	return strings.Join(words, " ")
}
