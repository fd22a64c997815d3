package harness

import (
	"errors"
	"fmt"

	"github.com/drover-cli/drover/internal/model"
)

// All lists the harnesses, in order of preference.
func All() []Harness { return []Harness{agent{claude{}}, agent{codex{}}, agent{pi{}}, command{}} }

func (a agent) Name() string { return a.cli.traits().name }

func (a agent) Capabilities() Capabilities {
	traits := a.cli.traits()
	return Capabilities{
		ReadsProse: true, LimitedContext: true, CapAdvice: "give the profile prices, or use --max-tokens",
		CLI: &CLI{Package: traits.npm, HomeVariable: traits.homeVariable, DefaultHome: traits.defaultHome},
	}
}

func (a agent) Validate(profile model.ProfileSettings) error {
	var problems []error
	if profile.ReportsUsage {
		problems = append(problems, fmt.Errorf("reports_usage is for the command harness; %s reports its own", a.Name()))
	}
	if a.Name() == "pi" && profile.Allows(model.AllowWeb) && !profile.Allows(model.AllowShell) {
		problems = append(problems,
			errors.New(`pi has no web tool and reaches the web through its shell; use allow = ["shell", "web"]`))
	}
	return errors.Join(problems...)
}

func (a agent) Installed() bool {
	_, err := lookPath(a.Name(), ownEnvironment()["PATH"])
	return err == nil
}

func confined(profile model.ProfileSettings) bool {
	return profile.ConfinedOr(profile.Harness != "command")
}

// For returns the harness that a profile names.
func For(name string) (Harness, error) {
	for _, adapter := range All() {
		if adapter.Name() == name {
			return adapter, nil
		}
	}
	return nil, fmt.Errorf("there is no harness %q", name)
}
