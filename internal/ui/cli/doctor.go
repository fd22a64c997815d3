package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/ui/tui"
)

func (a *commandLine) doctorCommand() *cobra.Command {
	var options app.CheckOptions
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check that the workspace is ready, and that its records are sound",
		Long: `Check git, the committed method, the agent CLI, confinement, the state folder's
place, locks, disk and inodes, and then the records of every run. It starts no worker,
and exits with 1 if a check fails.`,
		Example: "  drover doctor\n  drover doctor --method review --profile codex --jobs 8",
		Args:    noArguments(),
		RunE: a.withLocal(func(ctx context.Context, backend app.Local, _ []string) error {
			report := backend.Examine(ctx, options)
			if a.json {
				if err := a.printJSON(report); err != nil {
					return err
				}
			} else {
				for _, check := range report.Checks {
					fmt.Fprintf(a.stdout, "%-4s  %-11s  %s\n", check.Verdict, check.Name, tui.Harmless(check.Detail))
				}
			}
			if !report.OK {
				return exitWith(model.ExitFailed)
			}
			return nil
		}),
	}
	a.addMethodFlag(command, &options.Selection.Method, "check the method with this `NAME` instead of the default")
	flags := command.Flags()
	flags.StringVar(&options.Selection.Profile, "profile", "", "check the profile with this `NAME` instead of the default")
	flags.StringVar(&options.Selection.Revision, "revision", "", "check the method at this `COMMIT` instead of HEAD")
	flags.VarP(positive(&options.Jobs, fmt.Sprint(app.DefaultJobs)), "jobs", "j", "runs at once")
	flags.Var(positive(&options.Workers, fmt.Sprint(model.DefaultWorkers)), "workers", "workers of one run at once")
	return command
}
