package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/app/sharing"
	"github.com/drover-cli/drover/internal/engine/answers"
)

func exchangeOf(backend app.Backend) sharing.Exchange {
	return sharing.Exchange{Workspace: backend.Workspace(), Store: answers.In(backend.State().Root())}
}

func (a *commandLine) answersPushCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "push",
		Short: "Send the answers that this workspace paid for to origin",
		Long: `Send the answers that this workspace's runs paid for to refs/drover/answers/ on origin,
also those of unfinished runs. Whoever can read origin can read them. Nothing is sent
if the results are under a Git filter, which may be there to encrypt them.`,
		Example: "  drover answers push",
		Args:    needs("no arguments", 0, 0),
		RunE:    a.withLocal(a.pushAnswers),
	}
}

func (a *commandLine) pushAnswers(ctx context.Context, backend app.Local, _ []string) error {
	runs, err := backend.BegunRuns(ctx)
	if err != nil {
		return err
	}
	exchange := exchangeOf(backend)
	out, err := exchange.Collect(runs)
	if err != nil {
		return err
	}
	done, err := exchange.Push(ctx, out)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(done)
	}
	fmt.Fprintf(a.stdout, "New answers sent to origin: %d.\n", done.Added)
	if done.Left > 0 {
		fmt.Fprintf(a.stdout, "Left here, since origin keeps a target's newest %d answers within %d MiB: %d.\n",
			sharing.MaxAnswers, sharing.MaxBytes>>20, done.Left)
	}
	return nil
}

func (a *commandLine) answersPullCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pull",
		Short: "Add the answers on origin to this machine's",
		Long: `Add the answers that other machines have pushed to this workspace's origin to the store,
where all your workspaces can reuse them. Pull only from an origin whose writers you trust.`,
		Example: "  drover answers pull",
		Args:    needs("no arguments", 0, 0),
		RunE:    a.withLocal(a.pullAnswers),
	}
}

func (a *commandLine) pullAnswers(ctx context.Context, backend app.Local, _ []string) error {
	done, err := exchangeOf(backend).PullAll(ctx)
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(done)
	}
	fmt.Fprintf(a.stdout, "New answers taken from origin: %d.\n", done.Added)
	if done.Refused > 0 {
		fmt.Fprintf(a.stdout, "Passed over as damaged, misplaced or written by a newer drover: %d.\n", done.Refused)
	}
	return nil
}
