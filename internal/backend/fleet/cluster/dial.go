package cluster

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"
)

// dialTimeout bounds the first contact, so that a wrong address is an error and not a wait.
const dialTimeout = 10 * time.Second

// Server says how to reach Temporal, by the names of its TEMPORAL_ variables. What it
// leaves out comes from the environment and from temporal.toml, as for Temporal's own tools.
type Server map[string]string

// LookupEnv implements envconfig.EnvLookup.
func (s Server) LookupEnv(name string) (string, bool) {
	if value, ok := s[name]; ok {
		return value, true
	}
	return os.LookupEnv(name)
}

// Environ implements envconfig.EnvLookup.
func (s Server) Environ() []string { return os.Environ() }

func (s Server) options() (client.Options, error) {
	options, err := envconfig.LoadClientOptions(envconfig.LoadClientOptionsRequest{EnvLookup: s})
	if err != nil {
		return options, fmt.Errorf("read Temporal's settings: %w", err)
	}
	options.HostPort = cmp.Or(options.HostPort, client.DefaultHostPort)
	options.Namespace = cmp.Or(options.Namespace, client.DefaultNamespace)
	handler := slog.DiscardHandler
	if os.Getenv("DROVER_FLEET_DEBUG") != "" {
		handler = slog.NewTextHandler(os.Stderr, nil)
	}
	options.Logger = log.NewStructuredLogger(slog.New(handler))
	return options, nil
}

// Dial connects to the server of the named fleet. A patient caller gives a server that
// is just starting a few seconds. note hears of later outages.
func Dial(ctx context.Context, server Server, fleet string, patient bool, note func(string)) (*Client, error) {
	options, err := server.options()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	connection, err := client.DialContext(ctx, options)
	for patient && temporary(err) && ctx.Err() == nil {
		time.Sleep(retryEvery)
		// If no try succeeds the first error is reported, since the last only says that the time is up.
		again, failure := client.DialContext(ctx, options)
		if failure == nil {
			connection = again
			err = nil
		}
	}
	if err != nil {
		const advice = "start it, or name it with --address or TEMPORAL_ADDRESS"
		return nil, fmt.Errorf("cannot reach Temporal at %s: %w; %s", options.HostPort, err, advice)
	}
	return &Client{Client: connection, Queue: "drover-" + fleet, namespace: options.Namespace, note: note}, nil
}
