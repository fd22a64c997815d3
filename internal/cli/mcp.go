package cli

import (
	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/mcp"
)

func (a *app) mcpCommand() *cobra.Command {
	var deskDir string
	command := &cobra.Command{
		Use:     "mcp",
		Short:   "Serve drover's tools to an agent, over MCP on stdio",
		Example: `  drover mcp --desk "$DROVER_DESK"`,
		Args:    noArguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			return mcp.ServeDesk(command.Context(), deskDir)
		},
	}
	command.Flags().StringVar(&deskDir, "desk", "", "serve only the delegation tools of the worker whose desk is `DIR`")
	_ = command.MarkFlagRequired("desk")
	return command
}
