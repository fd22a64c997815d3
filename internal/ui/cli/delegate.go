package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/engine/mailbox"
)

func (a *commandLine) delegateCommand() *cobra.Command {
	var call mailbox.Call
	command := &cobra.Command{
		Use:   "delegate AGENT [TASK]",
		Short: "Hand a task to another agent; for a worker, during its turn",
		Long: `Hand a task to one of the calling agent's delegates, and print the delegation's ID.
The result arrives as a new turn of the caller's session. With --wait, print the
child's reply instead. Without TASK it reads stdin.`,
		Example: a.examples(`delegate researcher "List the project's dependencies"`, "delegate --wait critic < draft.md"),
		Args:    needs("an agent and perhaps one task, in quotes", 1, 2),
		RunE: func(command *cobra.Command, args []string) error {
			dir, err := ownMailbox()
			if err != nil {
				return err
			}
			call.Agent = args[0]
			call.Task, err = a.textArgument("task", args[1:])
			if err != nil {
				return err
			}
			reply, err := mailbox.Send(command.Context(), dir, call)
			if err != nil {
				return err
			}
			return a.printMailboxReply(call, reply)
		},
	}
	command.Flags().BoolVar(&call.Wait, "wait", false, "wait for the child, and print its reply")
	return command
}

// ownMailbox needs no workspace, which a confined worker could not read.
func ownMailbox() (string, error) {
	dir := os.Getenv(mailbox.Variable)
	if dir == "" {
		return "", errors.New("delegate is for a worker to call during its turn; to start an agent yourself, " +
			"use `drover ask`")
	}
	if _, err := mailbox.Agents(dir); err == nil {
		return dir, nil
	}
	if agent := os.Getenv("DROVER_AGENT"); agent != "" {
		return "", fmt.Errorf("%s may not delegate: [agents.%[1]s] in drover.toml lists no delegates", agent)
	}
	return "", errors.New("this worker may not delegate: give its ask an agent that has delegates in drover.toml")
}

func (a *commandLine) printMailboxReply(call mailbox.Call, reply mailbox.Reply) (err error) {
	switch {
	case reply.Error != "":
		return errors.New(reply.Error)
	case a.json && call.Wait:
		return a.printJSON(struct {
			Result string `json:"result"`
		}{reply.Result})
	case a.json:
		return a.printJSON(struct {
			ID string `json:"id"`
		}{reply.ID})
	case call.Wait:
		err = a.print(reply.Result)
	default:
		err = a.println(reply.ID)
	}
	return err
}
