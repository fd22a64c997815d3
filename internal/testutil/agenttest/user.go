package agenttest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/drover-cli/drover/internal/model"
)

// Login is a way to log in to a provider.
type Login string

// The logins.
const (
	APIKey       Login = "api-key"      // a variable in the environment
	Subscription Login = "subscription" // a token in the home folder
)

// User is a scratch account on which one CLI is set up in its usual way, with a Model as its provider.
type User struct {
	Home string
	// Env is a whole environment. Its PATH finds the pinned CLIs first, then
	// node and the system's programs; every host but loopback is refused.
	Env []string
	// Credential is the dummy key or token.
	Credential string
	// Profile has a harness and a model and, for the built-in worker, an endpoint.
	Profile model.ProfileSettings
}

// ProfileTOML is Profile as a table of drover.toml. More settings may be appended to it.
func (u User) ProfileTOML(name string) string {
	table := fmt.Sprintf("[profiles.%s]\nharness = %q\nmodel = %q\n", name, u.Profile.Harness, u.Profile.Model)
	if u.Profile.Provider != "" {
		table += fmt.Sprintf("provider = %q\nbase_url = %q\n", u.Profile.Provider, u.Profile.BaseURL)
	}
	return table
}

// NewUser installs the CLIs if need be, and sets up the account.
func NewUser(t testing.TB, cli CLI, login Login, mock *Model) User {
	t.Helper()
	if cli.BuiltIn() {
		return BuiltInUser(t.TempDir(), cli, mock)
	}
	Program(t, cli)
	u, err := setUp(t.TempDir(), cli, login, mock)
	Require(t, err)
	return u
}

// KeyUser is NewUser outside a test, with an API key.
func KeyUser(home string, cli CLI, mock *Model) (User, error) {
	if cli.BuiltIn() {
		return BuiltInUser(home, cli, mock), nil
	}
	return setUp(home, cli, APIKey, mock)
}

// homeFiles are the texts of a CLI's files, by their paths in the home folder.
type homeFiles map[string]string

func setUp(home string, cli CLI, login Login, mock *Model) (User, error) {
	u, err := newUser(home, cli, mock)
	if err != nil {
		return User{}, err
	}
	if login == Subscription {
		u.Credential = "sk-ant-oat01-dummy-token-for-" + string(cli)
	}
	files := homeFiles{}
	switch cli {
	case Claude:
		u.setUpClaude(files, login, mock.URL)
	case Codex:
		u.setUpCodex(files, login, mock.URL)
	case Pi:
		u.setUpPi(files, login, mock.URL)
	}
	for name, text := range files {
		if err := u.writeFile(name, text); err != nil {
			return User{}, err
		}
	}
	return u, nil
}

// InstallRipgrep gives Pi the one that comes with Codex.
func (u User) InstallRipgrep() error {
	program, err := Ripgrep()
	if err != nil {
		return err
	}
	dir := filepath.Join(u.Home, ".pi/agent/bin")
	return errors.Join(os.MkdirAll(dir, 0o700), os.Symlink(program, filepath.Join(dir, "rg")))
}

// newUser is an account on which no CLI is set up yet.
func newUser(home string, cli CLI, mock *Model) (User, error) {
	found, err := installed()
	if err != nil {
		return User{}, err
	}
	u := User{Home: home, Credential: "dummy-key-for-" + string(cli)}
	u.Profile.Harness = string(cli)
	u.Env = []string{
		"HOME=" + u.Home, "PATH=" + found.bin + ":" + found.node + ":/usr/bin:/bin", "LANG=C.UTF-8", "DO_NOT_TRACK=1",
		"AWS_EC2_METADATA_DISABLED=true", "METADATA_SERVER_DETECTION=none",
		"HTTPS_PROXY=" + mock.URL, "HTTP_PROXY=" + mock.URL, "NO_PROXY=127.0.0.1",
	}
	if zone := os.Getenv("TZ"); zone != "" {
		u.Env = append(u.Env, "TZ="+zone)
	}
	return u, nil
}

// WriteFile writes a file at a path relative to Home.
func (u User) WriteFile(t testing.TB, name, text string) {
	t.Helper()
	if err := u.writeFile(name, text); err != nil {
		t.Fatal(err)
	}
}

func (u User) writeFile(name, text string) error {
	path := filepath.Join(u.Home, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

func nextYear() time.Time { return time.Now().AddDate(1, 0, 0) }

func (u *User) setUpClaude(files homeFiles, login Login, url string) {
	u.Profile.Model = "claude-sonnet-4-5"
	u.Env = append(u.Env, "ANTHROPIC_BASE_URL="+url, "CLAUDE_CODE_MAX_RETRIES=0",
		"DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	if login == APIKey {
		u.Env = append(u.Env, "ANTHROPIC_API_KEY="+u.Credential)
		return
	}
	files[".claude/.credentials.json"] = fmt.Sprintf(
		`{"claudeAiOauth":{"accessToken":%q,"refreshToken":"dummy-refresh-token",`+
			`"expiresAt":%d,"scopes":["user:inference"],"subscriptionType":"max"}}`, u.Credential, nextYear().UnixMilli())
}

func (u *User) setUpCodex(files homeFiles, login Login, url string) {
	u.Profile.Model = "mock-model"
	auth := "requires_openai_auth = true"
	if login == APIKey {
		auth = `env_key = "MOCK_KEY"`
		u.Env = append(u.Env, "MOCK_KEY="+u.Credential)
	} else {
		u.Env = append(u.Env, "CODEX_REFRESH_TOKEN_URL_OVERRIDE="+url+"/oauth/token")
		const account = `{"chatgpt_plan_type":"plus","chatgpt_account_id":"account"}`
		claims := fmt.Sprintf(`{"exp":%d,"https://api.openai.com/auth":%s}`, nextYear().Unix(), account)
		u.Credential = "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".dummy"
		files[".codex/auth.json"] = fmt.Sprintf(`{"auth_mode":"chatgpt","last_refresh":%q,"tokens":{"id_token":%q,`+
			`"access_token":%[2]q,"refresh_token":"dummy-refresh-token","account_id":"account"}}`,
			time.Now().UTC().Format(time.RFC3339), u.Credential)
	}
	files[".codex/config.toml"] = fmt.Sprintf(`model_provider = "mock"
chatgpt_base_url = "%s/backend-api"

[model_providers.mock]
name = "mock"
base_url = "%[1]s/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
%s
`, url, auth)
}

func (u *User) setUpPi(files homeFiles, login Login, url string) {
	u.Env = append(u.Env, "PI_OFFLINE=1", "PI_TELEMETRY=0")
	files[".pi/agent/settings.json"] = `{"retry":{"maxRetries":0}}`
	if login == APIKey {
		u.Profile.Model = "mock/mock-model"
		u.Env = append(u.Env, "MOCK_KEY="+u.Credential)
		files[".pi/agent/models.json"] = fmt.Sprintf(
			`{"providers":{"mock":{"baseUrl":%q,"api":"anthropic-messages","apiKey":"$MOCK_KEY",`+
				`"models":[{"id":"mock-model","cost":{"input":3,"output":15,"cacheRead":0.3,"cacheWrite":3.75}}]}}}`, url)
		return
	}
	u.Profile.Model = "anthropic/claude-sonnet-4-6"
	files[".pi/agent/models.json"] = fmt.Sprintf(`{"providers":{"anthropic":{"baseUrl":%q}}}`, url)
	files[".pi/agent/auth.json"] = fmt.Sprintf(
		`{"anthropic":{"type":"oauth","access":%q,"refresh":"dummy-refresh-token","expires":%d}}`,
		u.Credential, nextYear().UnixMilli())
}
