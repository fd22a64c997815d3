package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/confine"
)

// reach is what a confined worker's task may touch.
func reach(request Request) confine.Rules {
	places, env := request.Places, environmentOf(request.Environ)
	paths := func(own, granted []string) []string {
		for _, path := range granted {
			own = append(own, env.expand(path))
		}
		return present(own)
	}
	return confine.Rules{
		Read:  paths(append([]string{places.Source, places.Worktree, places.Input, shelf(places)}, places.Readable...), request.Profile.Read),
		Write: paths([]string{places.Output}, request.Profile.Write),
	}
}

func present(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// underLandlock returns the command line that runs argv within the task's
// reach, and within own, which is what the program needs for itself.
func underLandlock(argv []string, request Request, env environment, own confine.Rules) []string {
	rules := reach(request)
	rules.Read = slices.Concat(rules.Read, own.Read, installation(argv[0], env), []string{request.Places.Drover})
	rules.Read = present(append(rules.Read, env["SSL_CERT_FILE"], env["SSL_CERT_DIR"], env["NODE_EXTRA_CA_CERTS"]))
	rules.Write = present(slices.Concat(rules.Write, own.Write, []string{request.Places.Desk}))
	return rules.Wrap(request.Places.Drover, argv)
}

// checkLandlock refuses a confined profile whose confinement needs Landlock where there is none.
func checkLandlock(profile model.ProfileSettings) error {
	needed := profile.Harness == "command" || profile.Harness == "pi" ||
		profile.Harness == "claude" && profile.Allows(model.AllowShell)
	if !needed || !confined(profile) {
		return nil
	}
	if err := confine.Available(); err != nil {
		return fmt.Errorf("cannot confine the %s harness: %w; set confine = false in the profile to run it with all your rights",
			profile.Harness, err)
	}
	return nil
}

// installation lists what a program reads in order to run: its file, the
// packages installed with it, and the same for its interpreter.
func installation(program string, env environment) []string {
	paths := ownFiles(program)
	if interpreter, err := lookPath(interpreterOf(program), env["PATH"]); err == nil {
		paths = append(paths, ownFiles(interpreter)...)
	}
	return paths
}

func ownFiles(program string) []string {
	file, err := filepath.EvalSymlinks(program)
	if err != nil {
		return nil
	}
	if prefix, _, found := strings.Cut(file, "/node_modules/"); found {
		return []string{filepath.Join(prefix, "node_modules")}
	}
	if dir := filepath.Dir(file); filepath.Base(dir) == "bin" {
		return []string{file, filepath.Join(filepath.Dir(dir), "lib")}
	}
	return []string{file}
}

// interpreterOf returns the program that a script's first line names, or "".
func interpreterOf(script string) string {
	for word := range strings.FieldsSeq(shebang(script)) {
		if filepath.Base(word) != "env" && word[0] != '-' {
			return word
		}
	}
	return ""
}

// shebang returns what follows "#!" on a script's first line, or "".
func shebang(script string) string {
	text, _, _ := head(script, 256)
	line, _, _ := strings.Cut(text, "\n")
	if rest, ok := strings.CutPrefix(line, "#!"); ok {
		return rest
	}
	return ""
}

// shelf holds what drover hands a session's workers to read.
func shelf(places Places) string { return filepath.Join(places.State, "shelf") }

// workerDir is the part of a launch's folder that its worker may use. The rest
// holds drover's records.
func workerDir(places Places) string { return filepath.Join(places.Launch, "worker") }

// place writes a private file, with its folder, and returns its path.
func place(dir, name, text string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	return path, os.WriteFile(path, []byte(text), 0o600)
}

// privateTemp gives the worker a temp folder of the session's own.
func privateTemp(places Places, env environment) error {
	env["TMPDIR"] = filepath.Join(places.State, "tmp")
	return os.MkdirAll(env["TMPDIR"], 0o700)
}
