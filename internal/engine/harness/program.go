package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Program builds the process for a program of the method. It is found, and gets
// its environment, as a command worker does, and it is never confined.
func Program(argv []string, request Request) (Invocation, error) {
	env := EnvOf(request.Environ).ForProgram(request)
	argv, err := ResolveFor(argv, request, env)
	if err != nil {
		return Invocation{}, err
	}
	return Invocation{Argv: argv, Env: env.List(), Stdin: []byte(request.Prompt), Secrets: env.Secrets()}, nil
}

// Resolve makes argv independent of the cwd and checks that its program can
// run. A relative program with a slash is in the worktree, and so is a later
// argument that starts with "./" and exists there; an interpreter's script needs
// only a slash. A bare name is looked up in path, which has the form of $PATH.
func Resolve(argv []string, worktree, path string) ([]string, error) {
	if len(argv) == 0 || argv[0] == "" {
		return nil, errors.New("the command is empty; name a program")
	}
	argv = slices.Clone(argv)
	for i, arg := range argv[1:] {
		script := i == 0 && !InWorktree(argv[0]) && InWorktree(arg) && filepath.IsLocal(arg)
		if script || strings.HasPrefix(arg, "./") {
			if _, err := os.Lstat(filepath.Join(worktree, arg)); err == nil {
				argv[i+1] = filepath.Join(worktree, arg)
			}
		}
	}
	if !InWorktree(argv[0]) {
		program, err := LookPath(argv[0], path)
		argv[0] = program
		return argv, err
	}
	program := filepath.Join(worktree, argv[0])
	_, err := exec.LookPath(program)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%s is not in the worktree; commit it, and list its folder in the method's include",
			argv[0])
	case err != nil:
		return nil, fmt.Errorf("%s is not an executable file; chmod +x it and commit that", argv[0])
	}
	if strings.HasSuffix(shebang(program), "\r") {
		return nil, fmt.Errorf("%s has Windows line ends, which break its #! line; commit it with LF", argv[0])
	}
	argv[0] = program
	return argv, nil
}

// PinnedName is how workers and methods call the pinned binary.
const PinnedName = "drover"

// ResolveFor is Resolve for one launch, in which "drover" means the pinned binary.
func ResolveFor(argv []string, request Request, env Env) ([]string, error) {
	if len(argv) > 0 && argv[0] == PinnedName && request.Places.Drover != "" {
		argv = slices.Concat([]string{request.Places.Drover}, argv[1:])
	}
	return Resolve(argv, request.Places.Worktree, env["PATH"])
}

// InWorktree reports whether a program is named by a path relative to the worktree.
func InWorktree(program string) bool {
	return strings.Contains(program, "/") && !filepath.IsAbs(program)
}

// LookPath finds a bare or absolute program. Relative entries of path are
// skipped: they would lead into a folder that workers write.
func LookPath(program, path string) (string, error) {
	if filepath.IsAbs(program) {
		if _, err := exec.LookPath(program); err != nil {
			return "", fmt.Errorf("cannot run %s: %w", program, errors.Unwrap(err))
		}
		return program, nil
	}
	for _, dir := range filepath.SplitList(path) {
		if filepath.IsAbs(dir) {
			if found, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
				return found, nil
			}
		}
	}
	return "", fmt.Errorf("%s is not on PATH; install it, or give its path", program)
}
