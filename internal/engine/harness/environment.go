package harness

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/secret"
	"github.com/drover-cli/drover/internal/sys/git"
)

// googleVariables choose a Google Cloud account and project.
var googleVariables = []string{"GOOGLE_*", "GCLOUD_PROJECT", "CLOUDSDK_*"}

// environment maps variables to their values.
type environment map[string]string

func environmentOf(entries []string) environment {
	env := make(environment, len(entries))
	env.set(entries...)
	return env
}

func ownEnvironment() environment { return environmentOf(os.Environ()) }

// set takes entries of the form NAME=value.
func (e environment) set(entries ...string) {
	for _, entry := range entries {
		if name, value, ok := strings.Cut(entry, "="); ok {
			e[name] = value
		}
	}
}

func (e environment) setDefault(name, value string) {
	if e[name] == "" {
		e[name] = value
	}
}

func (e environment) list() []string {
	entries := make([]string, 0, len(e))
	for _, name := range slices.Sorted(maps.Keys(e)) {
		entries = append(entries, name+"="+e[name])
	}
	return entries
}

// expand resolves a leading "~/".
func (e environment) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(e["HOME"], rest)
	}
	return path
}

// forProgram is all of the environment but its secrets, and what a Git hook
// leaves there, which would aim the program's git at the workspace.
func (e environment) forProgram(request Request) environment {
	return e.forWorker(request, func(name, value string) bool {
		return !secret.IsName(name) && !secret.HasPassword(value) && !lendsGitLogin(name) && !git.Redirects(name)
	})
}

// forAgent is the basics, and the variables whose names match the CLI's own patterns.
func (e environment) forAgent(request Request, own ...string) environment {
	env := e.forWorker(request, func(name, _ string) bool {
		return matches(name, own...) || matches(name,
			"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TZ", "LANG", "LANGUAGE", "LC_*",
			"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "DO_NOT_TRACK",
			"DROVER_STATE", "DROVER_CRASH_*") ||
			matches(strings.ToUpper(name), "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
	})
	// A relative entry would have the CLI run programs from the copy of the source.
	dirs := slices.DeleteFunc(filepath.SplitList(env["PATH"]), func(dir string) bool { return !filepath.IsAbs(dir) })
	env["PATH"] = strings.Join(dirs, string(filepath.ListSeparator))
	return env
}

func (e environment) forWorker(request Request, keep func(name, value string) bool) environment {
	env := make(environment, len(e))
	for name, value := range e {
		if !describesLaunch(name) && (keep(name, value) || slices.Contains(request.Profile.Env, name)) {
			env[name] = value
		}
	}
	env.set(request.Vars...)
	env.setDefault("PATH", "/usr/local/bin:/usr/bin:/bin")
	if request.Places.Drover != "" {
		env["PATH"] = filepath.Dir(request.Places.Drover) + string(filepath.ListSeparator) + env["PATH"]
	}
	env["PWD"] = request.Places.Output
	return env
}

// secrets are the texts to mask in whatever a worker leaves behind, given its
// environment and the other credentials that it can reach.
func (e environment) secrets(credentials ...string) []string {
	var found []string
	for name, value := range e {
		found = append(found, secret.InVariable(name, value)...)
	}
	for _, credential := range credentials {
		found = append(found, secret.InCredential(credential)...)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// matches reports whether name is one of the patterns; a final "*" stands for any ending.
func matches(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return name == pattern || open && strings.HasPrefix(name, prefix)
	})
}

// describesLaunch is true of the variables that belong to one launch. When a
// worker starts drover, its own must not pass for those of the inner launches.
func describesLaunch(name string) bool {
	rest, ours := strings.CutPrefix(name, "DROVER_")
	return ours && matches(rest, "OUTPUT", "OUTPUTS", "INPUT", "SOURCE", "WORKTREE", "TARGET", "ROLE", "ATTEMPT", "AGENT",
		"SESSION", "TURN", "DESK", "LAUNCH", "RESET_FILE", "USAGE_FILE", "INSTRUCTIONS", "MODEL")
}

func lendsGitLogin(name string) bool {
	return matches(name, "GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_*", "GIT_CONFIG_VALUE_*", "GIT_CONFIG_PARAMETERS",
		"GIT_ASKPASS", "SSH_ASKPASS", "SSH_AUTH_SOCK")
}
