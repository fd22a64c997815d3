package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/ui/tui"
)

func (a *commandLine) tryCommand() *cobra.Command {
	var f analysisFlags
	var from string
	command := &cobra.Command{
		Use:   "try TARGET...",
		Short: "Run a method as it stands, uncommitted, and see how the results change",
		Long: `Run the method as it is in your working copy, and show how each result differs from
the last try, or else from the committed result. Your index and branches are not
touched. Once you commit the same method, analyse and batch reuse these results.`,
		Example: `  drover try github.com/spf13/cobra
  drover try --from repos.txt --limit 3`,
		RunE: a.inQueue(func(ctx context.Context, q *local.Queue, args []string) error {
			if err := a.readTargets(q, &f.intake, args, from); err != nil {
				return err
			}
			if f.intake.Selection.Uncommitted = true; f.dryRun || f.checkSources {
				return a.analyse(ctx, q, &f)
			}
			return a.try(ctx, q, &f)
		}),
	}
	addFromFlag(command, &from)
	a.addMethodFlag(command, &f.intake.Selection.Method, "the method's `NAME` (default: default_method in drover.toml)")
	a.addTargetFlags(command, &f.intake)
	addControlFlags(command, &f.control)
	addDryRunFlags(command, &f)
	return command
}

func (a *commandLine) try(ctx context.Context, q *local.Queue, f *analysisFlags) error {
	interrupts := a.catchInterrupts(ctx)
	defer interrupts.release()
	controller, err := q.Start(interrupts.ctx, f.intake.Intake, f.control.settings())
	if err != nil {
		return err
	}
	defer controller.Close()
	a.notes(controller.Notes)
	summary, trials, err := present(a, interrupts, controller,
		func(t model.Target) (app.Trial, error) { return q.Trial(ctx, t) }, a.wordTrial)
	switch {
	case summary.Targets == nil:
	case a.json:
		summary.Directory = a.elsewhere()
		document, detailErr := detailed(summary, trials)
		err = errors.Join(err, detailErr, a.printJSON(document))
	default:
		err = errors.Join(err, a.printSummary(summary))
	}
	if err != nil {
		return err
	}
	return exitWith(summary.ExitCode())
}

func (a *commandLine) wordTrial(t app.Trial) string {
	if t.Folder == "" {
		return ""
	}
	remark := "The result is in " + t.Folder + "\n"
	if t.Reused {
		remark += "Nothing ran: this method and source have made it already.\n"
	}
	against := map[app.Baseline]string{app.LastTry: "the last try", app.Committed: "the committed result"}[t.Against]
	switch {
	case t.Against == "":
		remark += "There is no earlier result to compare with."
	case len(t.Changes) == 0:
		remark += "It is the same as " + against + "."
	default:
		remark += fmt.Sprintf("It differs from %s:", against)
	}
	var diffs []string
	for _, name := range slices.Sorted(maps.Keys(t.Changes)) {
		diffs = append(diffs, t.Changes[name])
	}
	return tui.Diff(a.stdout, t.Identity, remark, diffs)
}
