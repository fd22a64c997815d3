package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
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
		RunE: a.withLocal(func(ctx context.Context, backend app.Local, args []string) error {
			if err := a.readTargets(backend.Workspace().Root, &f.intake, args, from); err != nil {
				return err
			}
			f.intake.Selection.Uncommitted = true
			if f.dryRun || f.checkSources {
				return a.analyse(ctx, backend, &f)
			}
			return a.try(ctx, backend, &f)
		}),
	}
	addFromFlag(command, &from)
	a.addMethodFlag(command, &f.intake.Selection.Method, "the method's `NAME` (default: default_method in drover.toml)")
	a.addTargetFlags(command, &f.intake)
	addControlFlags(command, &f.control)
	addDryRunFlags(command, &f)
	return command
}

func (a *commandLine) try(ctx context.Context, backend app.Local, f *analysisFlags) error {
	interrupts := a.catchInterrupts(ctx)
	defer interrupts.release()
	invocation, err := backend.Start(interrupts.ctx, f.intake.Intake, f.control.settings())
	if err != nil {
		return err
	}
	defer invocation.Close()
	a.notes(invocation.Notes())
	summary, trials, err := present(a, interrupts, invocation,
		func(t model.Target) (app.Trial, error) { return backend.Trial(ctx, t) }, a.wordTrial)
	switch {
	case summary.Targets == nil:
	case a.json:
		summary.Program = a.program()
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
