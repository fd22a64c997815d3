package agent

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/overlay"
)

// hookTimeout is as good as none: a CLI would run the tool on half a copy of the source.
const hookTimeout = 24 * time.Hour

// hookFailure is the report on an answer that may rest on searches of an empty folder.
const hookFailure = "the hook that shows the source to the agent's tools did not run or failed, " +
	"so its answer is not used; allow hooks in the CLI's policy and the profile's args, " +
	"and check the disk's free space"

// HookGroup is an entry of the hooks setting, which Claude Code and Codex share.
type HookGroup struct {
	Matcher string        `json:"matcher,omitempty" toml:"matcher,omitempty"`
	Hooks   []hookCommand `json:"hooks" toml:"hooks"`
}

type hookCommand struct {
	Type    string `json:"type" toml:"type"`
	Command string `json:"command" toml:"command"`
	Seconds int    `json:"timeout" toml:"timeout"`
}

// OverlayOf is a launch's view of the source.
func OverlayOf(places harness.Places) overlay.Overlay {
	state := filepath.Join(places.WorkerDir(), "overlay")
	return overlay.Overlay{Source: places.Source, Output: places.Output, State: state}
}

// prepareOverlay gives a launch that has a source its view of it.
func (p *Plan) prepareOverlay() error {
	if p.Places.Source == "" {
		return nil
	}
	p.Overlay = new(OverlayOf(p.Places))
	// A file of the source must not pass for one that the agent chose not to write.
	for _, variable := range []string{"DROVER_OUTPUTS", "DROVER_OPTIONAL", "DROVER_DECLINE"} {
		p.Overlay.Outputs = append(p.Overlay.Outputs, harness.NonEmpty(strings.Split(p.Env[variable], "\n"))...)
	}
	p.Intent.Hooked = true
	if p.Places.History != "" {
		// The hook writes the pages of the history there.
		p.Places.Readable = append(slices.Clip(p.Places.Readable), p.Overlay.State)
	}
	return harness.MakePrivateDir(p.Overlay.State)
}

// Hooks runs the overlay's hook before the tools that match, and at the start, to show that hooks run at all.
func (p *Plan) Hooks(tools string) map[string][]HookGroup {
	if !p.Intent.Hooked {
		return nil
	}
	hooks := []hookCommand{{"command", ShellLine(p.Overlay.Hook(p.Places.Drover)), int(hookTimeout.Seconds())}}
	return map[string][]HookGroup{"SessionStart": {{Hooks: hooks}}, "PreToolUse": {{Matcher: tools, Hooks: hooks}}}
}

// needsOverlay is true of a described call whose answer would be wrong, and look right, in an empty folder.
func needsOverlay(call string) bool {
	tool, _, _ := strings.Cut(strings.ToLower(call), " ")
	return harness.Matches(tool, "grep", "glob", "find", "ls", "bash", "shell")
}

// ShellWord quotes a word for sh.
func ShellWord(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// ShellLine quotes a command line for sh.
func ShellLine(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = ShellWord(word)
	}
	return strings.Join(words, " ")
}
