package app

import (
	"errors"
	"fmt"

	"github.com/drover-cli/drover/internal/model"
)

// CheckForget refuses to forget targets if that would put work that is paid for out of sight.
func CheckForget(program model.Program, shown model.Summary) error {
	var refusals []error
	for t, err := range shown.Targets() {
		if err != nil {
			return err
		}
		var advice string
		switch {
		case t.Status == model.Running:
			advice = "stop it first with " + program.Mention("cancel "+t.Naming())
		case t.Status == model.Attention:
			advice = "clear that first with " + program.Mention("acknowledge "+t.Naming())
		case t.Status == model.Published && t.Trial:
			advice = "give up its trial first with " + program.Mention("clean "+t.Naming())
		case t.Status == model.Published && t.Code != model.ResultDeleted:
			advice = "commit its result first with " + program.Mention("integrate "+t.Naming())
		default:
			continue
		}
		refusals = append(refusals, fmt.Errorf("%s is %s, so nothing was forgotten; %s", t.Identity, t.Status, advice))
	}
	return errors.Join(refusals...)
}

// MovedOn is the error for a target that changed between CheckForget and the forgetting.
func MovedOn(identity string) error {
	return fmt.Errorf("%s has just changed, and is not forgotten; try again", identity)
}

// RunKey is a target under a method.
type RunKey struct{ Identity, Method string }

// KeyOf is a run's target and method.
func KeyOf(run model.Run) RunKey { return RunKey{run.Target.Identity, run.Plan.Method.Name} }
