package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/drover-cli/drover/internal/model"
)

// serverSettings are drover-fleet's global flags. Each stands for one of Temporal's variables.
var serverSettings = []struct{ flag, kind, variable, usage string }{
	{"address", "HOST:PORT", "ADDRESS", "the Temporal server (default localhost:7233)"},
	{"namespace", "NAME", "NAMESPACE", "the Temporal namespace (default: default)"},
	{"api-key", "KEY", "API_KEY",
		"the server's API key, which turns TLS on; TEMPORAL_API_KEY keeps it off the command line"},
	{"tls", "", "TLS", "use TLS"},
	{"tls-cert-path", "FILE", "TLS_CLIENT_CERT_PATH", "this client's certificate"},
	{"tls-key-path", "FILE", "TLS_CLIENT_KEY_PATH", "this client's private key"},
	{"tls-ca-path", "FILE", "TLS_SERVER_CA_CERT_PATH", "the authority that signed the server's certificate"},
	{"tls-server-name", "NAME", "TLS_SERVER_NAME", "the name in the server's certificate"},
	{"config-file", "FILE", "CONFIG_FILE", "Temporal's settings, instead of the user's temporal.toml"},
}

func (a *commandLine) fleetRoot() *cobra.Command {
	root := a.newRoot("Run drover's analyses on many hosts, through Temporal",
		`Each host runs a worker in a clone of the workspace. Temporal places the targets,
results travel through the clones' shared origin, and the submitting clone commits
them. Temporal is reached as its own tools reach it: by these flags, by TEMPORAL_
variables or by temporal.toml.`,
		a.examples(
			"worker --address temporal.example.com:7233 --jobs 8",
			"batch repos.csv --address temporal.example.com:7233 --max-cost 500 --push"))
	for _, setting := range serverSettings {
		set := func(text string) error {
			if setting.kind == "FILE" {
				text = a.path(text)
			}
			a.server["TEMPORAL_"+setting.variable] = text
			return nil
		}
		if setting.kind == "" {
			root.PersistentFlags().BoolFunc(setting.flag, setting.usage, set)
		} else {
			root.PersistentFlags().Var(&value{kind: setting.kind, set: set}, setting.flag, setting.usage)
		}
	}
	return root
}

// serverFlags are the given flags that advice repeats. A key is never among them.
func (a *commandLine) serverFlags() []string {
	var flags []string
	for _, flag := range []string{"address", "namespace"} {
		if given, ok := a.server["TEMPORAL_"+strings.ToUpper(flag)]; ok {
			flags = append(flags, "--"+flag, model.Quote(given))
		}
	}
	return flags
}

// addPushFlag gives --push to a command of drover-fleet that commits results.
func (a *commandLine) addPushFlag(command *cobra.Command) {
	if a.isFleet() {
		command.Flags().BoolVar(&a.push, "push", false, "at the end, push this clone's branch to origin")
	}
}
