package harness

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/confine"
)

// Reach is what a confined worker's task may touch.
func Reach(request Request) confine.Rules {
	places, env := request.Places, EnvOf(request.Environ)
	paths := func(own, granted []string) []string {
		for _, path := range granted {
			own = append(own, env.Expand(path))
		}
		return NonEmpty(own)
	}
	readable := append([]string{places.Source, places.Worktree, places.Input, places.Attachments()}, places.Readable...)
	return confine.Rules{
		Read:  paths(readable, request.Profile.Read),
		Write: paths([]string{places.Output}, request.Profile.Write),
	}
}

// NonEmpty drops the empty paths.
func NonEmpty(paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

// UnderLandlock returns the command line that runs argv within the task's
// reach, and within own, which is what the program needs for itself.
func UnderLandlock(argv []string, request Request, env Env, own confine.Rules) []string {
	rules := Reach(request)
	rules.Read = slices.Concat(rules.Read, own.Read, Installation(argv[0], env), []string{request.Places.Drover})
	rules.Read = NonEmpty(append(rules.Read, env["SSL_CERT_FILE"], env["SSL_CERT_DIR"], env["NODE_EXTRA_CA_CERTS"]))
	rules.Write = NonEmpty(slices.Concat(rules.Write, own.Write, []string{request.Places.Mailbox}))
	rules.Locks = own.Locks
	return rules.Wrap(request.Places.Drover, argv)
}

// RequireLandlock refuses, where there is no Landlock, a profile whose confinement needs it.
func RequireLandlock(profile model.ProfileSettings) error {
	if err := confine.Available(); err != nil {
		return fmt.Errorf("cannot confine the %s harness: %w; "+
			"set confine = false in the profile to run it with all your rights", profile.Harness, err)
	}
	return nil
}

// Installation lists what a program reads in order to run: its file, the
// packages installed with it, and the same for its interpreter.
func Installation(program string, env Env) []string {
	paths := ProgramFiles(program)
	if interpreter, err := LookPath(interpreterOf(program), env["PATH"]); err == nil {
		paths = append(paths, ProgramFiles(interpreter)...)
	}
	return paths
}

// ProgramFiles lists a program's file and the packages installed with it.
func ProgramFiles(program string) []string {
	file, err := filepath.EvalSymlinks(program)
	if err != nil {
		return nil
	}
	if prefix, _, found := strings.Cut(file, "/node_modules/"); found {
		return []string{filepath.Join(prefix, "node_modules")}
	}
	if dir := filepath.Dir(file); filepath.Base(dir) == "bin" {
		// Conda's programs come with an OpenSSL of their own, and fail if they cannot read its settings.
		prefix := filepath.Dir(dir)
		paths := []string{file}
		for _, name := range []string{"lib", "ssl/openssl.cnf", "ssl/cert.pem"} {
			paths = append(paths, filepath.Join(prefix, name))
		}
		return paths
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
	text, _, _ := ReadHead(script, 256)
	line, _, _ := strings.Cut(text, "\n")
	if rest, ok := strings.CutPrefix(line, "#!"); ok {
		return rest
	}
	return ""
}
