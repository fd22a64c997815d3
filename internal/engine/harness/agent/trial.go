package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/model"
)

// Trial is a command that succeeds only if a launch's confinement leaves the agent able to work. It sends nothing to
// a model. An agent whose every command fails would go on trying, at full price.
type Trial struct {
	Argv []string
	// Failure says what it means if the command fails, and what to do.
	Failure string
}

// runTrials returns the first failure.
func (p *Plan) runTrials(ctx context.Context) error {
	for _, trial := range p.Trials {
		if _, err := ask(ctx, trial.Argv, p.Env, p.Env["TMPDIR"]); err != nil {
			return fmt.Errorf("%s, or set confine = false: %w", trial.Failure, err)
		}
	}
	return nil
}

// rehearse builds a launch in a scratch folder, just as a run would, and runs its trials.
func (h Harness) rehearse(ctx context.Context, profile model.ProfileSettings, user harness.Env, scratch string) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find drover's own program: %w", err)
	}
	places := harness.Places{
		Output: filepath.Join(scratch, "out"), State: filepath.Join(scratch, "state"),
		Launch: filepath.Join(scratch, "launch"), Drover: self,
	}
	if err := harness.MakePrivateDir(places.Output); err != nil {
		return err
	}
	p, err := h.build(harness.Request{Profile: profile, Places: places, Environ: user.List()})
	if err != nil {
		return err
	}
	return p.runTrials(ctx)
}

// Ask runs the CLI briefly, with more variables of the form NAME=value, and returns what it printed.
// The cwd is a folder that no model writes to, since a version manager reads its settings there.
func (p *Plan) Ask(variables []string, args ...string) (string, error) {
	env := harness.EnvOf(append(p.Env.List(), variables...))
	return ask(context.Background(), append(p.Program(), args...), env, p.Places.WorkerDir())
}
