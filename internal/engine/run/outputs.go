package run

import (
	"errors"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/workflow"
)

// askAgain is the prompt after a retry, for a worker that had declined.
const askAgain = "You declined this task, and the operator asks you to try it again. You may still decline.\n"

// readOutputs reads an attempt's files. If any cannot be had, it returns problems instead, with
// those of the other files' form, so that one correction can mend them all.
func readOutputs(ask workflow.Ask, archive string) (workflow.Files, []string, error) {
	files := workflow.Files{}
	var problems []string
	for _, name := range slices.Concat(ask.Outputs, ask.Optional) {
		text, err := turn.ReadOutput(archive, name)
		switch {
		case err == nil:
			files[name] = text
		case model.IsDiskFault(err):
			return nil, nil, err
		case !errors.Is(err, turn.ErrNotWritten) || slices.Contains(ask.Outputs, name):
			problems = append(problems, err.Error())
		}
	}
	if len(problems) > 0 {
		return nil, append(problems, ask.Violations(files)...), nil
	}
	return files, nil, nil
}

// declineReason is why the worker of an attempt says that it cannot do the task, on one line; or nothing.
func declineReason(ask workflow.Ask, taken turn.Outcome) (string, error) {
	if !ask.MayDecline || taken.Failure != "" {
		return "", nil
	}
	text, err := turn.ReadOutput(taken.Output, workflow.DeclineFile)
	if model.IsDiskFault(err) {
		return "", err
	}
	text = strings.ToValidUTF8(strings.TrimPrefix(text, "\ufeff"), "\ufffd")
	return strings.Join(strings.Fields(text), " "), nil
}
