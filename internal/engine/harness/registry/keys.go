package registry

import (
	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/harness/api"
)

// BuiltIn is the name of the harness that needs only an API key.
const BuiltIn = api.Name

// ForKeys lists the profiles of the built-in worker that the keys in this process's environment allow.
func ForKeys(modelName string) []api.Keyed { return api.ForKeys(harness.OwnEnv(), modelName) }

// KeyVariables words the variables in which ForKeys looks.
func KeyVariables() string { return Choices(api.KeyVariables()) }
