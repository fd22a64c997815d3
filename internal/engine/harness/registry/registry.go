// Package registry lists the harnesses. Code outside engine/harness finds one here
// by the name in a profile, and decides by its capabilities, never by that name.
package registry

import (
	"errors"
	"fmt"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/agent"
	"github.com/drover-cli/drover/internal/engine/harness/api"
	"github.com/drover-cli/drover/internal/engine/harness/claude"
	"github.com/drover-cli/drover/internal/engine/harness/codex"
	"github.com/drover-cli/drover/internal/engine/harness/command"
	"github.com/drover-cli/drover/internal/engine/harness/pi"
	"github.com/drover-cli/drover/internal/model"
)

// all has every harness, in the order in which a query prefers them.
var all = []harness.Harness{claude.New(), codex.New(), pi.New(), api.New(), command.New()}

func init() { model.RegisterHarnessCheck(validate) }

func validate(profile model.ProfileSettings) error {
	adapter, err := For(profile.Harness)
	if err != nil {
		return fmt.Errorf("harness is %q; use %s", profile.Harness, Choices(Names()))
	}
	var misplaced error
	if profile.HasAPISettings() && profile.Harness != api.Name {
		misplaced = errors.New(`provider, base_url, key_env, service_tier, context_window and max_output_tokens ` +
			`are for harness = "api"`)
	}
	return errors.Join(misplaced, adapter.Validate(profile))
}

// For returns the harness that a profile names.
func For(name string) (harness.Harness, error) {
	for _, adapter := range all {
		if adapter.Name() == name {
			return adapter, nil
		}
	}
	return nil, fmt.Errorf("there is no harness %q; use %s", name, Choices(Names()))
}

// Capabilities are those of the named harness. One that does not exist has none.
func Capabilities(name string) harness.Capabilities {
	adapter, err := For(name)
	if err != nil {
		return harness.Capabilities{}
	}
	return adapter.Capabilities()
}

// Sift is the Sift of the named harness. It returns nil for a plain program, which has no harness.
func Sift(name string) func(line []byte) (final, needed bool) {
	adapter, err := For(name)
	if err != nil {
		return nil
	}
	return adapter.Sift()
}

// Names lists all the harnesses.
func Names() []string {
	return namesOf(func(harness.Harness) bool { return true })
}

// Standalone lists the harnesses that need no more of a profile than their name.
func Standalone() []string {
	return namesOf(func(adapter harness.Harness) bool { return !adapter.Capabilities().NeedsProfile })
}

// Installed lists those of Standalone that can run here.
func Installed() []string { return namesOf(harness.Harness.Installed) }

// CLIs lists the harnesses that run an agent CLI.
func CLIs() []string {
	return namesOf(func(adapter harness.Harness) bool { return adapter.Capabilities().CLI != nil })
}

func namesOf(keep func(harness.Harness) bool) []string {
	var names []string
	for _, adapter := range all {
		if keep(adapter) {
			names = append(names, adapter.Name())
		}
	}
	return names
}

// Choices words names as "a, b or c".
func Choices(names []string) string {
	last := len(names) - 1
	if last < 1 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}

// MissingTools says which tools a profile's agent will have to do without on this machine.
func MissingTools(profile model.ProfileSettings) []string {
	adapter, _ := For(profile.Harness)
	if checker, ok := adapter.(agent.ToolChecker); ok {
		return checker.MissingTools(profile, harness.OwnEnv())
	}
	return nil
}
