package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/engine/run"
	"github.com/drover-cli/drover/internal/tools/citation"
	"github.com/drover-cli/drover/internal/tools/gather"
	"github.com/drover-cli/drover/internal/tools/survey"
)

func (a *commandLine) toolCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "tool",
		Short:   "Programs for methods to call with run()",
		Example: `  run(["drover", "tool", "survey"])   # in workflow.star`,
		RunE: func(*cobra.Command, []string) error {
			return errors.New("tool takes the name of a program; see `drover tool --help`")
		},
	}
	add := func(name, short string, main func([]string, io.Writer) error) {
		command.AddCommand(&cobra.Command{
			Use: name, Short: short, Example: `  run(["drover", "tool", "` + name + `"])   # in workflow.star`,
			RunE: func(_ *cobra.Command, args []string) error { return main(args, a.stdout) },
		})
	}
	add("survey", "Describe the source as JSON: languages, size, licence, manifests, tests, CI", survey.Main)
	add("citations", "List the path:line citations in the inputs that the source lacks", citation.Main)
	add("results", "Gather a folder of results as JSON", gather.Main)
	add("traces", "List the run's launches as JSON, with their failed and denied tool calls", run.PrintTraces)
	return command
}
