package conformance

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/testutil/agenttest"
)

// cachedPrefix is a request's tools and system prompt, with the standing instructions.
func cachedPrefix(request agenttest.Request) string {
	prefix := gjson.Get(request.Body, "tools").Raw
	// Codex has these in its first two messages, and goes on to name its folders.
	const texts = "[system.#.text,input.0.content.0.text,input.1.content.0.text].@flatten"
	for _, text := range gjson.Get(request.Body, texts).Array() {
		prefix += text.String()
	}
	return prefix
}

func TestSessionsBeginAlikeSoThatTheyShareACache(t *testing.T) {
	t.Parallel()
	eachCLI(t, agenttest.APIKey, func(r *rig) {
		r.steps(agenttest.Say("Done."))
		var prefixes []string
		for _, s := range []*session{r.session, newSession(r.T, r.user.Profile, r.user.Env)} {
			s.Instructions = "Be exact."
			s.launch("Go.", harness.Answered)
			prefixes = append(prefixes, cachedPrefix(r.model.Last()))
		}
		if prefixes[0] != prefixes[1] || !strings.Contains(prefixes[0], "Be exact.") {
			r.Errorf("the sessions began with\n%s\nand\n%s", prefixes[0], prefixes[1])
		}
	})
}
