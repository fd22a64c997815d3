package api

import (
	"cmp"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/api/chat"
	"github.com/drover-cli/drover/internal/model"
)

// usualModels are for someone who has a key and names no model. The model is part of a question, so after a
// change here they would pay again. OpenAI's later models refuse tools in Chat Completions unless they do not reason.
var usualModels = map[string]string{chat.Anthropic: "claude-sonnet-5-6", chat.OpenAI: "gpt-5.4"}

// Keyed is a profile that needs nothing but the key in a provider's usual variable.
type Keyed struct {
	Settings model.ProfileSettings
	Variable string
}

// KeyVariables are the providers' usual ones.
func KeyVariables() (names []string) {
	for _, p := range providers {
		names = append(names, p.keyVariable)
	}
	return names
}

// ForKeys has a profile for each provider whose key the user has, the likeliest to serve the model first.
// modelName may be empty.
func ForKeys(user harness.Env, modelName string) (found []Keyed) {
	for _, p := range providers {
		if (Endpoint{KeyVariable: p.keyVariable}).Key(user) == "" {
			continue
		}
		settings := model.ProfileSettings{Harness: Name, Provider: p.name, Model: cmp.Or(modelName, usualModels[p.name])}
		found = append(found, Keyed{settings, p.keyVariable})
	}
	if modelName != "" && !strings.HasPrefix(modelName, "claude") {
		slices.Reverse(found)
	}
	return found
}
