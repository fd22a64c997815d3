package harness

import (
	"fmt"
	"io/fs"
	"os"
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
	readable := []string{places.Source, places.History, places.Worktree, places.Input, places.Attachments()}
	readable = append(readable, places.Readable...)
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
	if modules := modulesOf(file); modules != "" {
		return withLinkedModules(modules)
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

// modulesOf returns the outermost node_modules folder that holds a file, or "".
func modulesOf(file string) string {
	prefix, _, found := strings.Cut(file, "/node_modules/")
	if !found {
		return ""
	}
	return filepath.Join(prefix, "node_modules")
}

// withLinkedModules returns a node_modules folder and all those that its packages are links into, as pnpm has them.
func withLinkedModules(modules string) []string {
	all := []string{modules}
	for i := 0; i < len(all); i++ {
		plain, _ := fs.Glob(os.DirFS(all[i]), "[^.@]*")
		scoped, _ := fs.Glob(os.DirFS(all[i]), "@*/*")
		for _, name := range slices.Concat(plain, scoped) {
			path := filepath.Join(all[i], name)
			if info, err := os.Lstat(path); err != nil || info.Mode()&fs.ModeSymlink == 0 {
				continue
			}
			linked, _ := filepath.EvalSymlinks(path)
			if other := modulesOf(linked); other != "" && !slices.Contains(all, other) {
				all = append(all, other)
			}
		}
	}
	return all
}

// IsNodeScript reports whether a program is a script that Node.js itself runs, with no shim for either in between.
func IsNodeScript(program string, env Env) bool {
	interpreter, err := LookPath(interpreterOf(program), env["PATH"])
	if err != nil {
		return false
	}
	file, _ := filepath.EvalSymlinks(interpreter)
	return Matches(filepath.Base(file), "node", "nodejs") && shebang(file) == ""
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
