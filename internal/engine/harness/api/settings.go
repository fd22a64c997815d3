package api

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/api/chat"
	"github.com/drover-cli/drover/internal/model"
)

// provider has the defaults of one API.
type provider struct {
	name, baseURL string
	// keyVariable and urlVariable are those that the provider's own tools read.
	keyVariable, urlVariable string
	window                   int64
}

var providers = []provider{
	{chat.Anthropic, "https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", 200_000},
	{chat.OpenAI, "https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL", 128_000},
}

// smallestWindow holds the system prompt, the tools and little else.
const smallestWindow = 2048

func providerOf(profile model.ProfileSettings) (provider, bool) {
	i := slices.IndexFunc(providers, func(p provider) bool { return p.name == profile.Provider })
	if i < 0 {
		return provider{}, false
	}
	return providers[i], true
}

// Window is the size of the model's context window, in tokens.
func Window(profile model.ProfileSettings) int64 {
	defaults, _ := providerOf(profile)
	return cmp.Or(profile.ContextWindow, defaults.window)
}

func (adapter) Validate(profile model.ProfileSettings) error {
	var problems []error
	refuse := func(format string, args ...any) { problems = append(problems, fmt.Errorf(format, args...)) }
	if _, known := providerOf(profile); !known {
		refuse(`provider is %q; use "anthropic", or "openai" for any server that speaks Chat Completions`,
			profile.Provider)
	}
	if profile.Model == "" {
		refuse(`the api harness needs a model, such as model = "claude-sonnet-4-5"`)
	}
	if profile.BaseURL != "" {
		if _, err := parseBaseURL(profile.BaseURL); err != nil {
			refuse("base_url %w", err)
		}
	}
	// The value is not quoted, because it may be the key itself.
	if profile.KeyEnv != "" && !regexp.MustCompile(`^[A-Za-z_]\w*$`).MatchString(profile.KeyEnv) {
		refuse(`key_env is the name of a variable, such as "MY_KEY", with no $; export the key itself under that name`)
	}
	if profile.ContextWindow != 0 && profile.ContextWindow < smallestWindow {
		refuse("context_window is %d; give it in tokens, at least %d", profile.ContextWindow, smallestWindow)
	}
	if profile.MaxOutputTokens < 0 {
		refuse("max_output_tokens is %d; give a number above 0", profile.MaxOutputTokens)
	}
	if len(profile.Allow)+len(profile.Write) > 0 || !profile.ConfinedOr(true) {
		refuse("the api harness has no shell and no web, and writes only its output folder; " +
			"remove allow, write and confine, or use an agent CLI")
	}
	if len(profile.Command)+len(profile.Args) > 0 || profile.ReportsUsage {
		refuse("the api harness runs no program; remove command, args and reports_usage")
	}
	return errors.Join(problems...)
}

// parseBaseURL never quotes the address, which may hold a password.
func parseBaseURL(text string) (*url.URL, error) {
	address, err := url.Parse(strings.TrimSpace(text))
	switch {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return nil, errors.New(`is not an address such as "http://127.0.0.1:8080"`)
	case address.User != nil || address.RawQuery != "" || address.Fragment != "":
		return nil, errors.New("is recorded, so it cannot have a login or a query; name the key's variable in key_env")
	}
	return address, nil
}

// Endpoint is where a profile's requests go.
type Endpoint struct {
	// BaseURL is as the provider's SDK takes it.
	BaseURL string `json:"base_url"`
	// KeyVariable is empty for a server that gets no key.
	KeyVariable string `json:"key_variable,omitempty"`
}

// Key is the endpoint's key in an environment, without the line end that a file may have left on it.
func (e Endpoint) Key(env harness.Env) string { return strings.TrimSpace(env[e.KeyVariable]) }

// EndpointOf refuses a profile whose key is missing, or whose endpoint is in doubt.
func EndpointOf(profile model.ProfileSettings, user harness.Env) (Endpoint, error) {
	defaults, _ := providerOf(profile)
	// The usual key belongs with the usual variable's address: it may be a gateway's.
	chosen := cmp.Or(profile.BaseURL, user[defaults.urlVariable])
	ownKey := profile.KeyEnv != "" && profile.KeyEnv != defaults.keyVariable
	if profile.BaseURL == "" && chosen != "" && ownKey {
		return Endpoint{}, fmt.Errorf("$%s is set, and the key in key_env may not be meant for it; "+
			"give the profile a base_url", defaults.urlVariable)
	}
	address, err := parseBaseURL(cmp.Or(chosen, defaults.baseURL))
	if err != nil {
		return Endpoint{}, fmt.Errorf("$%s %w", defaults.urlVariable, err)
	}
	address.Path = basePath(defaults.name, address.Path)
	endpoint := Endpoint{BaseURL: address.String(), KeyVariable: cmp.Or(profile.KeyEnv, defaults.keyVariable)}
	key := endpoint.Key(user)
	switch {
	case strings.ContainsFunc(key, unicode.IsControl):
		return Endpoint{}, fmt.Errorf("$%s has more than one line; export the key alone", endpoint.KeyVariable)
	case key != "":
		return endpoint, nil
	case profile.KeyEnv == "" && endpoint.BaseURL != defaults.baseURL:
		return Endpoint{BaseURL: endpoint.BaseURL}, nil // a local server may need none
	case profile.KeyEnv != "" && profile.KeyEnv != strings.ToUpper(profile.KeyEnv):
		// It is not quoted, because it may be the key itself.
		return Endpoint{}, errors.New("the variable that key_env names is not set; export your API key in it")
	}
	return Endpoint{}, fmt.Errorf("$%s is not set; export your API key in it", endpoint.KeyVariable)
}

// basePath takes an address with or without /v1. Anthropic's SDK adds that, and OpenAI's does not.
func basePath(api, path string) string {
	path = strings.TrimRight(path, "/")
	if api == chat.Anthropic {
		return strings.TrimSuffix(strings.TrimSuffix(path, "/v1/messages"), "/v1")
	}
	return cmp.Or(strings.TrimSuffix(path, "/chat/completions"), "/v1")
}

func (e Endpoint) inTheClear() bool {
	address, err := url.Parse(e.BaseURL)
	return err == nil && address.Scheme == "http" && address.Hostname() != "localhost" &&
		!net.ParseIP(address.Hostname()).IsLoopback()
}
