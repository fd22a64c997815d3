// Package git is the only place that runs the git program. The real program is
// used so that users' credentials and settings work.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/drover-cli/drover/internal/model"
)

// Repo says where and how git runs.
type Repo struct {
	Dir string
	// Env is added to this process's environment.
	Env []string
	// Hold are locks that git keeps held if it outlives this process.
	Hold []*os.File
	// Disposable makes git die with this process. It is for work in scratch
	// folders, never in the user's repository, where it would leave lock files.
	Disposable bool
}

// Error is a git command that failed.
type Error struct {
	Args   []string
	Code   int
	Stderr string
}

func (e *Error) Error() string {
	return fmt.Sprintf("git %s: %s", subcommand(e.Args), e.Stderr)
}

// Unwrap lets callers tell a full or failing disk from a failed operation.
func (e *Error) Unwrap() error {
	for _, errno := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT, syscall.EIO, syscall.EROFS} {
		for line := range strings.Lines(strings.ToLower(e.Stderr)) {
			if !strings.HasPrefix(line, "remote:") && strings.Contains(line, errno.Error()) {
				return errno
			}
		}
	}
	return nil
}

// ExitCode is the status of the git command behind err, or -1.
func ExitCode(err error) int {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Code
	}
	return -1
}

// repositoryVariables would point git at another repository than Dir, as they
// do when drover is called from a hook.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_NAMESPACE",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_SHALLOW_FILE",
}

// Redirects reports whether a variable points git at another repository than its folder's.
func Redirects(variable string) bool { return slices.Contains(repositoryVariables, variable) }

// Unredirected removes such variables from an environment.
func Unredirected(environ []string) []string {
	return slices.DeleteFunc(environ, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return Redirects(name)
	})
}

// command prepares git in its own session: a terminal's signals do not reach
// it, and neither it nor ssh has a terminal to ask on.
func (r Repo) command(ctx context.Context, args ...string) *exec.Cmd {
	// The other arguments may hold a URL or a message.
	slog.Debug("run git", "command", subcommand(args), "dir", r.Dir)
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = r.Dir
	cmd.Env = Unredirected(os.Environ())
	cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "LC_ALL=C")
	cmd.Env = append(cmd.Env, r.Env...)
	cmd.ExtraFiles = r.Hold
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if r.Disposable {
		dieWithParent(cmd.SysProcAttr)
	}
	// SIGTERM lets git remove its lock files.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	// A daemon that git started (a credential cache, an ssh master) may keep our pipes open.
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// unattended prefixes a command that writes to the user's repository: no hook
// runs, and what git writes is synced whatever the user's settings say.
func unattended(args ...string) []string {
	return append([]string{
		"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false",
		"-c", "core.fsync=pack,pack-metadata,reference", "-c", "core.fsyncMethod=fsync",
	}, args...)
}

// run runs git and returns what it printed. stdin may be nil.
func (r Repo) run(ctx context.Context, stdin io.Reader, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := r.command(ctx, args...)
	cmd.Stdin = stdin
	cmd.Stderr = &stderr
	return output(ctx, cmd, func(exit error) string { return cmp.Or(strings.TrimSpace(stderr.String()), exit.Error()) })
}

// output runs a command and returns what it printed. If git fails, explain supplies the message.
func output(ctx context.Context, cmd *exec.Cmd, explain func(exit error) string) ([]byte, error) {
	var stdout bytes.Buffer
	cmd.Stdout = &stdout
	err := cmd.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return stdout.Bytes(), nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		// A shutdown says nothing of the repository or its host.
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signal() == syscall.SIGTERM {
			return nil, model.Haltf(model.Interrupted, "git %s was ended by SIGTERM", subcommand(cmd.Args[1:]))
		}
		return stdout.Bytes(), &Error{Args: cmd.Args[1:], Code: exit.ExitCode(), Stderr: explain(exit)}
	}
	return nil, fmt.Errorf("run git: %w", err)
}

// line runs git for one line of output.
func (r Repo) line(ctx context.Context, args ...string) (string, error) {
	out, err := r.run(ctx, nil, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// records splits the output of a command that was given -z.
func records(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

func subcommand(args []string) string {
	for len(args) > 1 {
		switch {
		case strings.HasPrefix(args[0], "--config-env="):
			args = args[1:]
		case args[0] == "-c" && len(args) > 2:
			args = args[2:]
		default:
			return args[0]
		}
	}
	return args[0]
}
