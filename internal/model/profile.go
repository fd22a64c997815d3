package model

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The abilities that a profile can allow.
const (
	AllowShell = "shell"
	AllowWeb   = "web"
)

// ProfileSettings is a harness, a model and their settings. Its JSON form is recorded
// with every run and digested into provenance, so every field is omitted when
// empty: a setting added later must not make stored results stale.
type ProfileSettings struct {
	Harness string `toml:"harness" json:"harness"`
	Model   string `toml:"model,omitempty" json:"model,omitempty"`
	// Effort is how hard the model reasons, in the CLI's own words.
	Effort string `toml:"effort,omitempty" json:"effort,omitempty"`
	// Command is the worker of the command harness; for the others it replaces the CLI's name.
	Command []string `toml:"command,omitempty" json:"command,omitempty"`
	// Args are more options for an agent's CLI. They follow drover's own.
	Args []string `toml:"args,omitempty" json:"args,omitempty"`
	// Env names the variables that reach a worker although they would be withheld.
	Env []string `toml:"env,omitempty" json:"env,omitempty"`
	// Allow grants an agent AllowShell or AllowWeb.
	Allow []string `toml:"allow,omitempty" json:"allow,omitempty"`
	// Read and Write are more paths for a confined worker: absolute, or below "~/".
	Read  []string `toml:"read,omitempty" json:"read,omitempty"`
	Write []string `toml:"write,omitempty" json:"write,omitempty"`
	// Confine overrides the harness's default.
	Confine *bool `toml:"confine,omitempty" json:"confine,omitempty"`
	// Stall is how long a worker may stay silent, such as "20m"; "0" means for ever.
	Stall string `toml:"stall,omitempty" json:"stall,omitempty"`
	// Prices turn tokens into dollars where the worker reports no cost.
	Prices *Prices `toml:"prices,omitempty" json:"prices,omitempty"`
	// ReportsUsage promises that a command writes $DROVER_USAGE_FILE, so that it can be capped.
	ReportsUsage bool `toml:"reports_usage,omitempty" json:"reports_usage,omitempty"`

	// The rest are for the api harness alone.

	// Provider is the API that the endpoint speaks: "anthropic" or "openai".
	Provider string `toml:"provider,omitempty" json:"provider,omitempty"`
	BaseURL  string `toml:"base_url,omitempty" json:"base_url,omitempty"`
	// KeyEnv names the variable that holds the key.
	KeyEnv string `toml:"key_env,omitempty" json:"key_env,omitempty"`
	// ServiceTier is in the provider's own words.
	ServiceTier string `toml:"service_tier,omitempty" json:"service_tier,omitempty"`
	// ContextWindow and MaxOutputTokens bound a conversation and one reply, in tokens.
	ContextWindow   int64 `toml:"context_window,omitempty" json:"context_window,omitempty"`
	MaxOutputTokens int64 `toml:"max_output_tokens,omitempty" json:"max_output_tokens,omitempty"`
}

// HasAPISettings reports whether the profile has any of those for the api harness.
func (p ProfileSettings) HasAPISettings() bool {
	return p.Provider+p.BaseURL+p.KeyEnv+p.ServiceTier != "" || p.ContextWindow != 0 || p.MaxOutputTokens != 0
}

// Prices are dollars per million tokens. Cached tokens cost as much as other
// input unless they have a price of their own.
type Prices struct {
	Input      float64  `toml:"input" json:"input"`
	Output     float64  `toml:"output" json:"output"`
	CacheRead  *float64 `toml:"cache_read" json:"cache_read,omitempty"`
	CacheWrite *float64 `toml:"cache_write" json:"cache_write,omitempty"`
}

// ConfinedOr reports whether the worker is kept to its own folders. A profile
// that does not say gets fallback, which is its harness's default.
func (p ProfileSettings) ConfinedOr(fallback bool) bool {
	if p.Confine != nil {
		return *p.Confine
	}
	return fallback
}

// Allows reports whether the profile grants an ability.
func (p ProfileSettings) Allows(ability string) bool { return slices.Contains(p.Allow, ability) }

// StallOr is the profile's bound on silence, or fallback if it sets none.
func (p ProfileSettings) StallOr(fallback time.Duration) time.Duration {
	if stall, err := time.ParseDuration(p.Stall); err == nil {
		return stall
	}
	return fallback
}

// ForAnswers is the profile without the settings that cannot change an answer: those that only
// watch a worker, pay for it or count what it spends. A setting counts unless it is cleared here.
func (p ProfileSettings) ForAnswers() ProfileSettings {
	p.Stall = ""
	p.Prices = nil
	p.ReportsUsage = false
	p.KeyEnv = ""
	p.ServiceTier = ""
	return p
}

// WithoutGrants is the profile as a delegated child inherits it: the same
// harness, model and login, and none of the extra permissions. Args go too,
// since any of them may be a permission.
func (p ProfileSettings) WithoutGrants() ProfileSettings {
	p.Allow, p.Read, p.Write, p.Args = nil, nil, nil, nil
	if !p.ConfinedOr(true) {
		p.Confine = nil
	}
	return p
}

// harnessCheck is set once, before main starts. It is nil in a program without harnesses.
var harnessCheck func(ProfileSettings) error

// RegisterHarnessCheck makes Validate ask check whether a profile's harness exists and takes its
// settings. The harnesses lie above this package and above the reader of drover.toml, so their
// registry calls this from init, as a database driver registers itself.
func RegisterHarnessCheck(check func(ProfileSettings) error) { harnessCheck = check }

// Validate reports what is wrong with the profile's own settings.
func (p ProfileSettings) Validate() error {
	var problems []error
	refuse := func(format string, args ...any) { problems = append(problems, fmt.Errorf(format, args...)) }

	if harnessCheck != nil {
		problems = append(problems, harnessCheck(p))
	}
	if len(p.Command) > 0 && p.Command[0] == "" {
		refuse("command starts with an empty string; name a program")
	}
	if strings.HasPrefix(p.Model, "-") || strings.HasPrefix(p.Effort, "-") {
		refuse("model and effort cannot start with a dash; options go in args")
	}
	for _, name := range p.Env {
		// The entry is not quoted whole, because what follows "=" may be a secret.
		if name, _, valued := strings.Cut(name, "="); valued || name == "" {
			refuse("env lists names, not values: write %q and export its value before starting drover", name)
		}
	}
	for _, ability := range p.Allow {
		if ability != AllowShell && ability != AllowWeb {
			refuse("allow has %q; use %q or %q", ability, AllowShell, AllowWeb)
		}
	}
	for _, path := range slices.Concat(p.Read, p.Write) {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			refuse(`read and write take paths that start with "/" or "~/", not %q`, path)
		}
	}
	if stall, err := time.ParseDuration(p.Stall); p.Stall != "" && (err != nil || stall < 0) {
		refuse(`stall is %q; use a duration such as "20m", or "0" for no bound`, p.Stall)
	}
	if p.Prices != nil && !p.Prices.valid() {
		refuse("prices needs input and output above 0, in dollars per million tokens, and no negative price")
	}
	return errors.Join(problems...)
}

func (p Prices) valid() bool {
	for _, price := range []*float64{&p.Input, &p.Output, p.CacheRead, p.CacheWrite} {
		if price != nil && (*price < 0 || math.IsNaN(*price) || math.IsInf(*price, 0)) {
			return false
		}
	}
	return p.Input > 0 && p.Output > 0
}
