package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// completionCommand replaces cobra's own, which has no example and no --json.
func (a *commandLine) completionCommand(root *cobra.Command) *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|fish|zsh",
		Short: "Print the script that completes commands, targets, methods and profiles",
		Example: fmt.Sprintf(`  source <(%[1]s completion bash)   # in ~/.bashrc; needs the bash-completion package
  source <(%[1]s completion zsh)    # in ~/.zshrc, after compinit
  %[1]s completion fish > ~/.config/fish/completions/%[1]s.fish`, root.Name()),
		Args:      needs("one shell: bash, fish or zsh", 1, 1),
		ValidArgs: []string{"bash", "fish", "zsh"},
		RunE: func(_ *cobra.Command, args []string) (err error) {
			var script strings.Builder
			switch args[0] {
			case "bash":
				err = root.GenBashCompletionV2(&script, true)
			case "fish":
				err = root.GenFishCompletion(&script, true)
			case "zsh":
				err = root.GenZshCompletion(&script)
			default:
				err = fmt.Errorf("there is no completion for %q; choose from bash, fish, zsh", args[0])
			}
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(struct {
					Script string `json:"script"`
				}{script.String()})
			}
			return a.print(script.String())
		},
	}
}
