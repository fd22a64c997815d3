package agenttest

import (
	"crypto/sha256"
	"fmt"

	"github.com/drover-cli/drover/internal/model"
)

// The built-in worker on each of its APIs, where a test takes a CLI. It needs no installation.
const (
	API       CLI = "api"
	APIOpenAI CLI = "api-openai"
)

// builtInOpening begins the built-in worker's system prompt.
const builtInOpening = "You work unattended"

// BuiltIn lists the built-in worker once for each API.
func BuiltIn() []CLI { return []CLI{API, APIOpenAI} }

// BuiltIn reports whether c is the built-in worker.
func (c CLI) BuiltIn() bool { return c == API || c == APIOpenAI }

// BuiltInUser is an account with a key in the provider's usual variable, and no CLI.
func BuiltInUser(home string, cli CLI, mock *Model) User {
	u := User{Home: home, Credential: "dummy-key-for-" + string(cli)}
	u.Profile = model.ProfileSettings{Harness: "api", Provider: "anthropic", Model: "mock-model", BaseURL: mock.URL}
	variable := "ANTHROPIC_API_KEY"
	if cli == APIOpenAI {
		u.Profile.Provider, variable = "openai", "OPENAI_API_KEY"
	}
	u.Env = []string{
		"HOME=" + home, "PATH=/usr/bin:/bin", "LANG=C.UTF-8", variable + "=" + u.Credential,
		"HTTPS_PROXY=" + mock.URL, "HTTP_PROXY=" + mock.URL, "NO_PROXY=127.0.0.1",
	}
	return u
}

// sign binds a thought to the conversation before it, as Anthropic's signatures do.
func (r Request) sign(thought string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, r.History, thought)))
}

// joined makes one text of a prompt that was sent in parts, for the cache's sake.
func (c content) joined() (whole content) {
	for _, b := range c {
		if last := len(whole) - 1; last >= 0 && b.Type == "text" && whole[last].Type == "text" {
			whole[last].Text += b.Text
		} else {
			whole = append(whole, b)
		}
	}
	return whole
}
