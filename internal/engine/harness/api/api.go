// Package api is the harness of drover's built-in worker, which calls a model's API itself. Below it:
//
//	worker    the process: the loop of requests and tool calls
//	provider  one request, through a provider's SDK
//	tools     the file tools
//	journal   the record from which a conversation goes on, and from which a launch is judged
//	chat      the types that these share
//
// Only worker imports provider, so the SDKs are not linked into what merely starts or judges a launch.
package api

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
)

const (
	// Name is what a profile calls this harness.
	Name = "api"
	// Role is the hidden command of the worker. Its argument is the file of its Order, and its stdin the prompt.
	Role = "__api"

	// defaultStall allows for a model that reasons at length before it sends anything.
	defaultStall = 20 * time.Minute
)

// Order is what one launch of the worker is to do. It is recorded, so it holds no credential.
type Order struct {
	Profile  model.ProfileSettings `json:"profile"`
	Endpoint Endpoint              `json:"endpoint"`
	Places   harness.Places        `json:"places"`
	// Readable is all that the worker may read besides its Places.
	Readable     []string `json:"readable,omitempty"`
	Instructions string   `json:"instructions,omitempty"`
	Delegates    []string `json:"delegates,omitempty"`
	// Outputs are the files that are the whole answer. There are none if anyone reads the last reply too.
	Outputs []string `json:"outputs,omitempty"`
	// After is the launch whose conversation goes on, if any.
	After string `json:"after,omitempty"`
	// The rest are the Request's.
	Payer     harness.Payer `json:"payer"`
	Continues bool          `json:"continues,omitempty"`
	Lead      int           `json:"lead,omitempty"`
}

// LaunchName is how the journal knows a launch.
func LaunchName(places harness.Places) string { return filepath.Base(places.Launch) }

type adapter struct{}

// New returns the harness.
func New() harness.Harness { return adapter{} }

func (adapter) Name() string { return Name }

func (adapter) Capabilities() harness.Capabilities {
	return harness.Capabilities{
		ReadsProse: true, LimitedContext: true, NeedsProfile: true,
		CapAdvice: "give the profile prices, or use --max-tokens",
	}
}

func (adapter) Installed() bool { return false }

// Check sends nothing: a request would cost money, and the first launch shows a bad key for free.
func (adapter) Check(_ context.Context, profile model.ProfileSettings) (harness.Findings, error) {
	if err := profile.Validate(); err != nil {
		return harness.Findings{}, err
	}
	user := harness.OwnEnv()
	endpoint, err := EndpointOf(profile, user)
	if err != nil {
		return harness.Findings{}, err
	}
	for _, path := range profile.Read {
		if _, err := os.Stat(user.Expand(path)); err != nil {
			return harness.Findings{}, fmt.Errorf("read names a path that is not there: %w", err)
		}
	}
	return harness.Findings{
		Program: "the built-in worker, for " + endpoint.BaseURL, Version: host.ProgramVersion(),
		Warnings: warnings(profile, endpoint), ReportsTokens: true, ReportsCost: profile.Prices != nil,
	}, nil
}

func (adapter) Invoke(request harness.Request) (harness.Invocation, error) {
	user := harness.EnvOf(request.Environ)
	endpoint, err := EndpointOf(request.Profile, user)
	if err != nil {
		return harness.Invocation{}, err
	}
	order := Order{
		Profile: request.Profile, Endpoint: endpoint, Places: request.Places,
		Readable:     []string{request.Places.Attachments()},
		Instructions: request.Instructions, Delegates: request.Delegates, After: request.Thread.ID,
		Payer: request.Payer, Continues: request.Continues, Lead: request.Lead,
	}
	if vars := harness.EnvOf(request.Vars); vars["DROVER_AGENT"] == "" {
		order.Outputs = harness.NonEmpty(strings.Split(vars["DROVER_OUTPUTS"], "\n"))
	}
	for _, path := range request.Profile.Read {
		order.Readable = append(order.Readable, user.Expand(path))
	}
	if err := harness.MakePrivateDir(request.Places.Attachments()); err != nil {
		return harness.Invocation{}, err
	}
	file := filepath.Join(request.Places.Launch, "order.json")
	// After a power cut the launch is built again or never starts, so this needs no sync.
	if err := durable.CacheJSON(file, order); err != nil {
		return harness.Invocation{}, fmt.Errorf("write the worker's order: %w", err)
	}
	env := user.ForAgent(request, endpoint.KeyVariable)
	return harness.Invocation{
		Argv: []string{request.Places.Drover, Role, file}, Env: env.List(), Stdin: []byte(request.Prompt),
		Secrets: env.Secrets(endpoint.Key(env)), Stall: request.Profile.StallOr(defaultStall),
	}, nil
}

func (adapter) Identity(request harness.Request) []string {
	user := harness.EnvOf(request.Environ)
	endpoint, _ := EndpointOf(request.Profile, user) // Invoke reports a failure
	return []string{endpoint.BaseURL, harness.Unguessable(endpoint.Key(user)), request.Profile.Model}
}

func warnings(profile model.ProfileSettings, endpoint Endpoint) (found []string) {
	if endpoint.KeyVariable != "" && endpoint.inTheClear() {
		found = append(found, fmt.Sprintf("$%s goes to %s unencrypted", endpoint.KeyVariable, endpoint.BaseURL))
	}
	prices := profile.Prices
	unpriced := prices != nil && slices.Contains([]*float64{prices.CacheRead, prices.CacheWrite}, nil)
	if unpriced && strings.HasPrefix(endpoint.BaseURL, providers[0].baseURL) {
		found = append(found, "prices lacks cache_read or cache_write, so cached tokens count at the price of input")
	}
	return found
}
