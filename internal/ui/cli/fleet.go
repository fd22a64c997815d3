package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/app"
	"github.com/drover-cli/drover/internal/backend/local"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/ui/tui"
)

// Fleet is what drover-fleet's commands call. It is an interface so that drover,
// which shares this package, does not link Temporal.
type Fleet[S Shift] interface {
	Work(ctx context.Context, drain <-chan struct{}, jobs int) error
	Preview(ctx context.Context, in app.Intake, settings app.Settings, checkSources bool) (model.Summary, error)
	Submit(ctx context.Context, in app.Intake, settings app.Settings) (S, error)
	Resume(ctx context.Context, names app.Names, settings app.Settings) (S, error)
	TakeOver(ctx context.Context, from io.Reader) (S, error)
	Status(ctx context.Context) (model.Summary, error)
	Watch(ctx context.Context) error
	Acknowledge(ctx context.Context, names app.Names, useAnswer bool) (model.Summary, error)
	Retry(ctx context.Context, names app.Names) (model.Summary, error)
	Cancel(ctx context.Context, names app.Names) (model.Summary, error)
	Integrate(ctx context.Context, names app.Names, force, push bool) (model.Summary, error)
	Close()
}

// Shift is one working command's part in a fleet.
type Shift interface {
	Run(ctx context.Context, drain <-chan struct{}) error
	Detach(args ...string) (log string, err error)
	Summary() model.Summary
	Ending(context.Context) (model.Summary, error)
	Tidy(ctx context.Context, push bool) error
}

// OpenFleet makes the Fleet of a workspace. server has the flags that say how to
// reach Temporal, under the names of the variables that they stand for.
type OpenFleet[S Shift] func(q *local.Queue, server map[string]string, observe func(app.Event)) Fleet[S]

// fleetApp is the app of drover-fleet.
type fleetApp[S Shift] struct {
	*commandLine
	open   OpenFleet[S]
	server map[string]string
	// display shows the events.
	display atomic.Pointer[tui.Progress]
}

// FleetMain runs drover-fleet and returns its exit code.
func FleetMain[S Shift](args []string, open OpenFleet[S]) int {
	a := &fleetApp[S]{commandLine: &commandLine{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}, open: open, server: map[string]string{}}
	root := a.newRoot("drover-fleet", "Run drover's analyses on many hosts, through Temporal",
		`Each host runs a worker in a clone of the workspace. Temporal places the targets,
results travel through the clones' shared origin, and the submitting clone commits
them. Temporal is reached as its own tools reach it: by these flags, by TEMPORAL_
variables or by temporal.toml.`,
		`  drover-fleet worker --address temporal.example.com:7233 --jobs 8
  drover-fleet batch repos.csv --address temporal.example.com:7233 --max-cost 500 --push`)
	a.addServerFlags(root)
	root.AddCommand(a.worker(), a.batch(), a.analyse(), a.resume(), a.status(), a.acknowledge(), a.retry(), a.cancel(), a.integrate(), a.follow())
	return a.execute(root, args)
}

func (a *fleetApp[S]) addServerFlags(root *cobra.Command) {
	for _, flag := range []struct{ name, kind, variable, usage string }{
		{"address", "HOST:PORT", "ADDRESS", "the Temporal server (default localhost:7233)"},
		{"namespace", "NAME", "NAMESPACE", "the Temporal namespace (default: default)"},
		{"api-key", "KEY", "API_KEY", "the server's API key, which turns TLS on; TEMPORAL_API_KEY keeps it off the command line"},
		{"tls", "", "TLS", "use TLS"},
		{"tls-cert-path", "FILE", "TLS_CLIENT_CERT_PATH", "this client's certificate"},
		{"tls-key-path", "FILE", "TLS_CLIENT_KEY_PATH", "this client's private key"},
		{"tls-ca-path", "FILE", "TLS_SERVER_CA_CERT_PATH", "the authority that signed the server's certificate"},
		{"tls-server-name", "NAME", "TLS_SERVER_NAME", "the name in the server's certificate"},
		{"config-file", "FILE", "CONFIG_FILE", "Temporal's settings, instead of the user's temporal.toml"},
	} {
		set := func(text string) error {
			if flag.kind == "FILE" {
				text = a.path(text)
			}
			a.server["TEMPORAL_"+flag.variable] = text
			return nil
		}
		if flag.kind == "" {
			root.PersistentFlags().BoolFunc(flag.name, flag.usage, set)
		} else {
			root.PersistentFlags().Var(&value{kind: flag.kind, set: set}, flag.name, flag.usage)
		}
	}
}

// inFleet makes the RunE of a command that works on the workspace's fleet.
func (a *fleetApp[S]) inFleet(run func(ctx context.Context, q *local.Queue, fleet Fleet[S], args []string) error) func(*cobra.Command, []string) error {
	return a.inQueue(func(ctx context.Context, q *local.Queue, args []string) error {
		fleet := a.openFleet(q)
		defer fleet.Close()
		return a.rephrase(run(ctx, q, fleet, args))
	})
}

func (a *fleetApp[S]) openFleet(q *local.Queue) Fleet[S] {
	a.display.Store(tui.NewProgress(a.stderr, nil))
	return a.open(q, a.server, func(event app.Event) {
		if event.Target != nil {
			event.Target.Reason = model.Text(a.dialect().Text(string(event.Target.Reason)))
		}
		a.display.Load().Event(event)
	})
}

func (a *fleetApp[S]) rephrase(err error) error {
	if _, said := errors.AsType[exitCode](err); said || err == nil {
		return err
	}
	return errors.New(a.dialect().Text(err.Error()))
}

// spoken gives a summary the advice of drover-fleet.
func (a *fleetApp[S]) spoken(summary model.Summary) model.Summary {
	dialect := a.dialect()
	if summary.Targets != nil {
		for t, err := range summary.Targets(model.Pending, model.Running) {
			dialect.unreachable = dialect.unreachable || err == nil && t.Code == model.HostUnreachable
		}
	}
	summary.Dialect = dialect
	return summary
}

func (a *fleetApp[S]) dialect() fleetDialect {
	program := "drover-fleet"
	if dir := a.elsewhere(); dir != "" {
		program += " -C " + model.Quote(dir)
	}
	for _, flag := range []string{"address", "namespace"} {
		if given, ok := a.server["TEMPORAL_"+strings.ToUpper(flag)]; ok {
			program += " --" + flag + " " + model.Quote(given)
		}
	}
	return fleetDialect{program: program}
}

// fleetDialect implements outcome.Dialect.
type fleetDialect struct {
	// program is what a command starts with.
	program     string
	unreachable bool
}

func (d fleetDialect) Text(text string) string {
	pairs := []string{"`drover inspect`", "the run's folder on its host"}
	for _, command := range []string{"analyse", "batch", "resume", "status", "acknowledge", "retry", "cancel", "integrate"} {
		pairs = append(pairs, "`drover "+command, "`"+d.program+" "+command)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

func (d fleetDialect) Steps(steps []model.Step) []model.Step {
	ours := []model.Step{}
	if d.unreachable {
		ours = append(ours, model.Step{
			Command: d.program + " acknowledge --all",
			Why:     "only if the unreachable host is gone for good: its runs begin anew elsewhere, and are paid for again",
		})
	}
	for _, step := range steps {
		switch rest, _ := strings.CutPrefix(step.Command, "drover"); {
		case strings.HasPrefix(rest, " inspect"): // the evidence is on the run's host
		case strings.HasPrefix(rest, " status"):
			ours = append(ours, model.Step{Command: d.program + rest, Why: "follows the hosts"})
		default:
			ours = append(ours, model.Step{Command: d.program + rest, Why: step.Why})
		}
	}
	return ours
}
