package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/config"
	"github.com/drover-cli/drover/internal/confine"
)

// piSetup is what the user's agent folder says about providers.
type piSetup struct {
	home string
	// provider is "" if only Pi can tell which one serves the model.
	provider, model string
	settings        piSettings
	providers       map[string]piProvider
	logins          map[string]struct{ Type, Key, Access, Refresh string }
}

// piSettings is the part of settings.json that carries over.
type piSettings struct {
	DefaultProvider string `json:"defaultProvider,omitempty"`
	DefaultModel    string `json:"defaultModel,omitempty"`
	DefaultThinking string `json:"defaultThinkingLevel,omitempty"`
	Transport       string `json:"transport,omitempty"`
	Retry           struct {
		MaxRetries  int `json:"maxRetries"`
		BaseDelayMs int `json:"baseDelayMs"`
		Provider    struct {
			MaxRetries int `json:"maxRetries"`
		} `json:"provider"`
	} `json:"retry"`
}

// piProvider is an entry of models.json. A key or header is a variable's name, a literal or a "!command".
type piProvider struct {
	APIKey  string
	Headers map[string]string
	Models  []piModel
}

type piModel struct {
	ID   string
	Cost struct{ Input, Output float64 }
}

func readPiSetup(user environment, profile config.Profile) (piSetup, error) {
	s := piSetup{home: user.expand(cmp.Or(user["PI_CODING_AGENT_DIR"], "~/.pi/agent"))}
	s.settings.Retry.MaxRetries, s.settings.Retry.BaseDelayMs = 2, 500
	var models struct{ Providers map[string]piProvider }
	err := errors.Join(
		readSettings(filepath.Join(s.home, "settings.json"), json.Unmarshal, &s.settings),
		readSettings(filepath.Join(s.home, "models.json"), unmarshalLoosely, &models))
	_ = readSettings(filepath.Join(s.home, "auth.json"), json.Unmarshal, &s.logins) // Pi may be rewriting it
	// The providers' SDKs obey any Retry-After, for hours and in silence.
	s.settings.Retry.Provider.MaxRetries = 0
	s.providers = models.Providers

	s.choose(profile.Model)
	return s, err
}

// choose finds a model's provider. A custom model's id may itself hold a slash.
func (s *piSetup) choose(model string) {
	if s.model = model; model == "" {
		s.provider, s.model = s.settings.DefaultProvider, s.settings.DefaultModel
		return
	}
	prefix, id, slashed := strings.Cut(model, "/")
	if _, configured := s.providers[prefix]; !configured {
		for _, name := range slices.Sorted(maps.Keys(s.providers)) {
			if slices.ContainsFunc(s.providers[name].Models, s.chosen) {
				s.provider = name
				return
			}
		}
	}
	if slashed {
		s.provider, s.model = prefix, id
	}
}

// unmarshalLoosely takes the line comments and trailing commas that Pi allows in models.json.
func unmarshalLoosely(data []byte, into any) error {
	const quoted = `("(?:\\.|[^"\\])*")`
	data = regexp.MustCompile(quoted+`|//.*`).ReplaceAll(data, []byte("$1"))
	return json.Unmarshal(regexp.MustCompile(quoted+`|,(\s*[}\]])`).ReplaceAll(data, []byte("$1$2")), into)
}

func (s *piSetup) chosen(model piModel) bool {
	return s.model == model.ID || strings.HasPrefix(s.model, model.ID+":") // a thinking level may follow
}

// unpriced is true of a custom model that has no cost, for which Pi reports 0.
func (s *piSetup) unpriced() bool {
	return slices.ContainsFunc(s.providers[s.provider].Models, func(model piModel) bool {
		return s.chosen(model) && model.Cost.Input+model.Cost.Output == 0
	})
}

// install fills a private agent folder, passes the login, and returns what Pi needs of the user's folder.
func (s *piSetup) install(p *plan, home string) (confine.Rules, error) {
	for name, provider := range s.providers {
		if s.provider == "" || s.provider == name {
			p.passLogin(provider.APIKey)
			for _, value := range provider.Headers {
				p.passLogin(value)
			}
		}
		p.secrets = append(p.secrets, literalKey(provider.APIKey))
	}
	for name, login := range s.logins {
		if s.provider == "" || s.provider == name {
			p.passLogin(login.Key)
			p.intent.Subscription = p.intent.Subscription || login.Type == "oauth" && (s.provider != "" || len(s.logins) == 1)
		}
		p.secrets = append(p.secrets, literalKey(login.Key), login.Access, login.Refresh)
	}
	p.passAll(piVariables(s.provider)...)
	if _, stored := s.logins["anthropic"]; !stored && s.provider == "anthropic" && p.env["ANTHROPIC_OAUTH_TOKEN"] != "" {
		p.intent.Subscription = true
	}

	auth, models := filepath.Join(s.home, "auth.json"), filepath.Join(s.home, "models.json")
	if _, err := place(home, "settings.json", asJSON(s.settings)); err != nil {
		return confine.Rules{}, err
	}
	return confine.Rules{Read: []string{models}, Write: []string{auth}},
		errors.Join(linkInto(home, auth), linkInto(home, models), linkInto(home, filepath.Join(s.home, "bin")))
}

// literalKey returns a configured key unless it is a command or looks like a variable's name.
func literalKey(key string) string {
	if strings.HasPrefix(key, "!") || key == strings.ToUpper(key) && strings.Contains(key, "_") {
		return ""
	}
	return key
}

// piVariables are patterns for the variables with which Pi logs in to a built-in provider.
func piVariables(provider string) []string {
	family, _, _ := strings.Cut(provider, "-")
	switch family {
	case "":
		return []string{"ANTHROPIC_API_KEY", "ANTHROPIC_OAUTH_TOKEN", "OPENAI_API_KEY", "GEMINI_API_KEY"}
	case "anthropic":
		return []string{"ANTHROPIC_API_KEY", "ANTHROPIC_OAUTH_TOKEN"}
	case "google":
		return []string{"GEMINI_API_KEY", "GOOGLE_CLOUD_*", "GOOGLE_APPLICATION_CREDENTIALS"}
	case "amazon":
		return []string{"AWS_*"}
	case "azure":
		return []string{"AZURE_OPENAI_*"}
	case "cloudflare":
		return []string{"CLOUDFLARE_API_KEY", "CLOUDFLARE_ACCOUNT_ID", "CLOUDFLARE_GATEWAY_ID"}
	case "github":
		return []string{"COPILOT_GITHUB_TOKEN"} // Pi would also take GH_TOKEN, which is Git's
	case "huggingface":
		return []string{"HF_TOKEN"}
	case "vercel":
		return []string{"AI_GATEWAY_API_KEY"}
	case "moonshotai":
		return []string{"MOONSHOT_API_KEY"}
	}
	return []string{strings.ToUpper(family) + "_API_KEY", strings.ToUpper(strings.ReplaceAll(provider, "-", "_")) + "_API_KEY"}
}
