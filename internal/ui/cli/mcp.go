package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/engine/mailbox"
	"github.com/drover-cli/drover/internal/ui/mcp"
)

func (a *commandLine) mcpCommand() *cobra.Command {
	var mailboxDir string
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Serve drover's tools to an agent, over MCP on stdio",
		Long: `Let your own agent start analyses, read their status and results, delegate tasks
and collect them. It cannot acknowledge, retry, cancel or clean. With --desk, drover
serves one of its own workers instead.`,
		Example: `  claude mcp add drover -- drover -C ~/reviews mcp
  codex mcp add drover -- drover -C ~/reviews mcp`,
		Args: noArguments(),
		RunE: func(command *cobra.Command, _ []string) error {
			// A worker acts only as its own session, with or without the flag.
			mailboxDir = cmp.Or(mailboxDir, os.Getenv(mailbox.Variable))
			if mailboxDir == "" && !command.Flags().Changed("desk") {
				return mcp.Serve(command.Context(), a.openLocal, a.path("."))
			}
			return mcp.ServeMailbox(command.Context(), mailboxDir)
		},
	}
	// Stored launch settings know a mailbox as a desk.
	command.Flags().StringVar(&mailboxDir, "desk", "",
		"serve only the delegation tools of the worker whose mailbox is `DIR`")
	return command
}
