package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
)

// decision is an operator's decision on named targets; with no name, on all that it applies to.
type decision func(ctx context.Context, q *local.Queue, names app.Names) (model.Summary, error)

// deciding completes a command that takes TARGET... or --all. With forSessions, it takes sessions too.
func (a *commandLine) deciding(command *cobra.Command, decide decision, forSessions *sessionDecision, appliesTo ...model.Status) *cobra.Command {
	var names app.Names
	var all bool
	command.Flags().BoolVar(&all, "all", false, "every target that it applies to")
	a.addNameFlags(command, &names, appliesTo...)
	command.RunE = a.inQueue(func(ctx context.Context, q *local.Queue, args []string) error {
		if all == (len(args) > 0) {
			return fmt.Errorf("%s takes either one or more targets or --all; see `%s --help`", command.Name(), command.CommandPath())
		}
		defer q.State.UseReserve()()
		sessions, targets, err := forSessions.decide(ctx, q, args)
		summary := model.Listed(nil)
		if all || len(targets) > 0 {
			var refused error
			summary, refused = decide(ctx, q, a.naming(names, targets))
			err = errors.Join(err, refused)
		}
		if err != nil {
			return err
		}
		if summary.Total()+len(sessions) == 0 && !a.json {
			fmt.Fprintf(a.stdout, "There is no target to %s.\n", command.Name())
			return nil
		}
		return a.printWithSessions(summary, sessions)
	})
	return command
}

func (a *commandLine) acknowledgeCommand() *cobra.Command {
	var useAnswer bool
	command := a.deciding(&cobra.Command{
		Use:   "acknowledge TARGET|SESSION... | --all",
		Short: "Accept that a launch is in doubt, and allow one replacement",
		Long: `Clear a target's attention, after looking at it with drover inspect. Each launch
that is in doubt may then be replaced once, by the next resume. It is refused while
a process of such a launch is still alive. A session is acknowledged the same way,
also after a failed delivery, and goes on with drover recover.`,
		Example: "  drover acknowledge cobra && drover resume\n  drover acknowledge --use-answer cobra",
	}, func(ctx context.Context, q *local.Queue, names app.Names) (model.Summary, error) {
		return q.Acknowledge(ctx, names, useAnswer)
	}, &sessionDecision{
		apply: func(ctx context.Context, sessions *session.Registry, id string) (bool, error) {
			return sessions.Acknowledge(ctx, id, useAnswer)
		},
		forTarget: func(session.Session) bool { return true },
	}, model.Attention)
	command.Flags().BoolVar(&useAnswer, "use-answer", false, "take the complete answer in the launch's log instead of paying for another")
	return command
}

func (a *commandLine) retryCommand() *cobra.Command {
	return a.deciding(&cobra.Command{
		Use:   "retry TARGET... | --all",
		Short: "Give stopped or failed targets fresh attempts",
		Long: `Make stopped or failed targets pending, with fresh attempts for the step that
failed. The next resume runs them; no finished step runs again.`,
		Example: "  drover retry --all && drover resume",
	}, func(ctx context.Context, q *local.Queue, names app.Names) (model.Summary, error) {
		return q.Retry(ctx, names)
	}, nil, model.Stopped, model.Failed)
}

func (a *commandLine) cancelCommand() *cobra.Command {
	return a.deciding(&cobra.Command{
		Use:     "cancel TARGET|SESSION... | --all",
		Short:   "Stop pending targets, and end the workers of running ones",
		Long:    "Stop pending and running targets. It returns when their workers have ended. Retry undoes it.\nCancelling a session cancels its descendants.",
		Example: "  drover cancel cobra\n  drover cancel --all",
	}, func(ctx context.Context, q *local.Queue, names app.Names) (model.Summary, error) {
		return q.Cancel(ctx, names)
	}, &sessionDecision{
		apply: func(ctx context.Context, sessions *session.Registry, id string) (bool, error) {
			return sessions.Cancel(ctx, id)
		},
		forTarget: func(s session.Session) bool { return s.Parent == "" },
	}, model.Pending, model.Running)
}
