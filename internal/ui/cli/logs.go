package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/app/transcript"
	"github.com/drover-cli/drover/internal/engine/session"
	"github.com/drover-cli/drover/internal/ui/tui"
)

// followEvery paces logs --follow.
const followEvery = 400 * time.Millisecond

func (a *commandLine) logsCommand() *cobra.Command {
	var names app.Names
	var follow, raw bool
	run := func(ctx context.Context, backend app.Backend, sessions *session.Registry, args []string) error {
		named, isSession, err := namedSession(ctx, backend, sessions, args[0])
		if err != nil {
			return err
		}
		if isSession {
			return a.printLogs(ctx, app.SessionLogs(sessions, named.ID), follow, raw)
		}
		source, err := backend.Logs(ctx, a.naming(names, args))
		if err != nil {
			return err
		}
		return a.printLogs(ctx, source, follow, raw)
	}
	command := &cobra.Command{
		Use:     "logs " + a.either("TARGET|SESSION", "TARGET"),
		Short:   "Show what the workers of a " + a.either("target or session", "target") + " said and did",
		Example: a.examples("logs cobra", "logs cobra -f"),
		Args:    needs(a.either("one target or session", "one target"), 1, 1),
		RunE:    a.withSessions(run),
	}
	a.addNameFlags(command, &names)
	command.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the run ends")
	command.Flags().BoolVar(&raw, "raw", false, "show an agent's events as it printed them")
	return command
}

func (a *commandLine) printLogs(ctx context.Context, source app.LogSource, follow, raw bool) (err error) {
	logs, err := source(ctx)
	if err != nil {
		return err
	}
	out := tui.NewLogWriter(a.stdout)
	if a.json {
		a.printed = true
		out = transcript.NewJSONWriter(a.stdout)
	}
	defer func() { err = errors.Join(err, out.Close()) }()
	reader := transcript.NewReader(raw)
	for {
		last := !follow || !logs.Live
		reader.Read(logs.Launches, logs.Own, last, out.Write)
		if err := out.Flush(); err != nil {
			return err
		}
		if last {
			break
		}
		time.Sleep(followEvery)
		logs, err = source(ctx)
		if err != nil {
			return err
		}
	}
	if len(logs.Launches) == 0 {
		a.note("no launch is on record: none was needed yet, or the evidence has been cleaned")
	}
	return nil
}
