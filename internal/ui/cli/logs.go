package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/app/transcript"
	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/engine/job"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/ui/tui"
)

// followEvery paces logs --follow.
const followEvery = 400 * time.Millisecond

// logSource says what there is to read now, and whether more may come.
type logSource func() (launches []job.Launch, ownLog string, live bool, err error)

func (a *commandLine) logsCommand() *cobra.Command {
	var names app.Names
	var follow, raw bool
	command := &cobra.Command{
		Use:     "logs TARGET|SESSION",
		Short:   "Show what the workers of a target or session said and did",
		Example: "  drover logs cobra\n  drover logs cobra -f",
		Args:    needs("one target or session", 1, 1),
		RunE: a.inSessions(func(ctx context.Context, q *local.Queue, sessions *session.Registry, args []string) error {
			if s, isSession, err := namedSession(ctx, q, sessions, args[0]); err != nil {
				return err
			} else if isSession {
				return a.printLogs(ctx, sessionLogs(ctx, sessions, s.ID), follow, raw)
			}
			return a.printLogs(ctx, targetLogs(ctx, q, a.naming(names, args)), follow, raw)
		}),
	}
	a.addNameFlags(command, &names)
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the run ends")
	command.Flags().BoolVar(&raw, "raw", false, "show an agent's events as it printed them")
	return command
}

func targetLogs(ctx context.Context, q *local.Queue, names app.Names) logSource {
	return func() ([]job.Launch, string, bool, error) {
		detail, err := q.Inspect(ctx, names)
		live := detail.Status == model.Running || detail.Status == model.Pending && q.Controlled()
		// A run in attention may have other workers that go on.
		live = live || detail.Evidence != "" && job.Job(detail.Evidence).Alive()
		return detail.Launches, string(detail.Log), live, err
	}
}

func (a *commandLine) printLogs(ctx context.Context, source logSource, follow, raw bool) (err error) {
	launches, ownLog, live, err := source()
	if err != nil {
		return err
	}
	out := tui.NewLogWriter(a.stdout)
	if a.json {
		a.printed, out = true, transcript.NewJSONWriter(a.stdout)
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	reader := transcript.NewReader(raw)
	for {
		last := !follow || !live
		reader.Read(launches, ownLog, last, out.Write)
		if err := out.Flush(); err != nil || last {
			if len(launches) == 0 {
				a.note("no launch is on record: none was needed yet, or the evidence has been cleaned")
			}
			return err
		}
		select {
		case <-time.After(followEvery):
		case <-ctx.Done():
			return nil
		}
		if launches, ownLog, live, err = source(); err != nil {
			return err
		}
	}
}
