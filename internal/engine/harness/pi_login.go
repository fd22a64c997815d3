package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/confine"
)

// piSetup is what the user's agent folder says about providers.
type piSetup struct {
	home string
	// provider is the likely one, or "". Unless it is certain, Pi chooses by the keys that it finds.
	provider, model string
	certain         bool
	settings        piSettings
	providers       map[string]piProvider
	logins          map[string]struct{ Type, Key, Access, Refresh string }
}

// piSettings is the part of settings.json that carries over.
type piSettings struct {
	DefaultProvider string   `json:"defaultProvider,omitempty"`
	DefaultModel    string   `json:"defaultModel,omitempty"`
	DefaultThinking string   `json:"defaultThinkingLevel,omitempty"`
	EnabledModels   []string `json:"enabledModels,omitempty"`
	Transport       string   `json:"transport,omitempty"`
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
	API, APIKey    string
	Headers        map[string]string
	Models         []piModel
	ModelOverrides map[string]piModel
}

// values are the provider's key and all its headers.
func (c piProvider) values() []string {
	values := slices.AppendSeq([]string{c.APIKey}, maps.Values(c.Headers))
	for _, model := range slices.AppendSeq(slices.Clone(c.Models), maps.Values(c.ModelOverrides)) {
		values = slices.AppendSeq(values, maps.Values(model.Headers))
	}
	return values
}

type piModel struct {
	ID      string
	Headers map[string]string
	Cost    struct{ Input, Output float64 }
}

func readPiSetup(user environment, profile model.ProfileSettings) (piSetup, error) {
	s := piSetup{home: user.expand(cmp.Or(user["PI_CODING_AGENT_DIR"], "~/.pi/agent"))}
	s.settings.Retry.MaxRetries, s.settings.Retry.BaseDelayMs = 2, 500
	var models struct{ Providers map[string]piProvider }
	err := errors.Join(checkHome("PI_CODING_AGENT_DIR", s.home),
		readSettings(filepath.Join(s.home, "settings.json"), json.Unmarshal, &s.settings),
		readSettings(filepath.Join(s.home, "models.json"), unmarshalLoosely, &models))
	_ = readSettings(filepath.Join(s.home, "auth.json"), json.Unmarshal, &s.logins) // Pi may be rewriting it
	// The providers' SDKs obey any Retry-After, for hours and in silence.
	s.settings.Retry.Provider.MaxRetries = 0
	s.providers = models.Providers

	s.choose(profile)
	return s, errors.Join(err, s.checkExtensions(profile))
}

// checkExtensions refuses a provider that an extension of the user's sets up, since none is loaded.
func (s *piSetup) checkExtensions(profile model.ProfileSettings) error {
	if len(optionValues(profile.Args, "-e", "--extension")) > 0 {
		return nil
	}
	name := `[\w-]+`
	if s.provider != "" {
		name = regexp.QuoteMeta(s.provider)
	}
	registers := regexp.MustCompile(`registerProvider\(\s*.` + name + `.\s*,`)
	dir := filepath.Join(s.home, "extensions")
	for _, pattern := range []string{"*.[jt]s", "*/*.[jt]s"} {
		names, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range names {
			path := filepath.Join(dir, name)
			if text, _, _ := head(path, MaxReply); registers.MatchString(text) {
				return fmt.Errorf("%s sets up pi's provider, and drover loads no extension of yours; "+
					"move the provider to models.json, or give the profile args = [\"--extension\", %[1]q] and read "+
					"= [%[1]q]", path)
			}
		}
	}
	return nil
}

// checkProject refuses a folder in which Pi would choose another model, and so perhaps another provider.
func (s *piSetup) checkProject(dir string, profile model.ProfileSettings) error {
	path, project := filepath.Join(dir, ".pi", "settings.json"), s.settings
	project.EnabledModels = slices.Clone(project.EnabledModels)
	_ = readSettings(path, json.Unmarshal, &project) // Pi skips a broken one too
	same := project.DefaultProvider == s.settings.DefaultProvider &&
		slices.Equal(project.EnabledModels, s.settings.EnabledModels)
	if same || profile.Model != "" {
		return nil
	}
	return fmt.Errorf("%s chooses pi's provider in this folder, and agents run in another; "+
		"give the profile a model", path)
}

// choose finds a model's provider. A custom model's id may itself hold a slash.
func (s *piSetup) choose(profile model.ProfileSettings) {
	s.model = profile.Model
	prefix, id, slashed := strings.Cut(s.model, "/")
	_, configured := s.providers[prefix]
	names := slices.Sorted(maps.Keys(s.providers))
	lister := slices.IndexFunc(names, s.lists)
	switch {
	case s.model == "":
		s.provider, s.model = s.settings.DefaultProvider, s.settings.DefaultModel
		s.certain = s.lists(s.provider) && len(s.settings.EnabledModels) == 0
	case !configured && lister >= 0:
		s.provider = names[lister]
	case slashed:
		s.provider, s.model, s.certain = prefix, id, true
	}
	chooses := func(arg string) bool { return matches(arg, "--provider", "--model*") }
	s.certain = s.certain && !slices.ContainsFunc(profile.Args, chooses)
}

// lists reports whether models.json has the model under a provider.
func (s *piSetup) lists(provider string) bool {
	return slices.ContainsFunc(s.providers[provider].Models, s.chosen)
}

func (s *piSetup) mayUse(provider string) bool { return !s.certain || s.provider == provider }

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
		if s.mayUse(name) {
			passPiValues(p, provider.values()...)
			p.passAll(piSDKVariables(provider.API)...)
		}
		p.secrets = append(p.secrets, literalKey(provider.APIKey))
	}
	for name, login := range s.logins {
		if s.mayUse(name) {
			passPiValues(p, login.Key)
		}
		if login.Type == "oauth" && (s.provider == name || s.provider == "" && len(s.logins) == 1) {
			p.intent.Subscription = true
		}
		p.secrets = append(p.secrets, literalKey(login.Key), login.Access, login.Refresh)
	}
	for family, variables := range piVariables {
		if !s.certain || s.provider == family || strings.HasPrefix(s.provider, family+"-") {
			p.passAll(variables...)
		}
	}
	// A newer Pi has more providers.
	p.passAll(strings.ToUpper(strings.ReplaceAll(s.provider, "-", "_")) + "_API_KEY")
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
