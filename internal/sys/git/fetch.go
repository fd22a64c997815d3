package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// noRepository, as GIT_DIR, keeps git from finding a repository around the current folder.
const noRepository = "/nonexistent/drover.git"

// ErrStalled is a transfer that made no progress for too long.
var ErrStalled = errors.New("the transfer stalled")

// Login is a credential for one server.
type Login struct {
	// Origin is the server's scheme and host. No other is offered the credential.
	Origin         string
	User, Password string
	// UserOnly leaves the password to the user's own credential helpers.
	UserOnly bool
	// Header is an HTTP header that stands in for a user and password.
	Header string
}

// ExtraHeader is the HTTP header that a repository's own settings have for a URL.
// It is an error if there is none.
func ExtraHeader(ctx context.Context, gitDir, url string) (string, error) {
	repo := Repo{Env: []string{"GIT_DIR=" + gitDir}, Disposable: true}
	return repo.line(ctx, "config", "--local", "--includes", "--get-urlmatch", "http.extraHeader", url)
}

// Remote is a repository to fetch from. Nothing that it runs can prompt.
type Remote struct {
	URL string
	// Login, if set, is used instead of the user's credential helpers.
	Login Login
	// Stall is how long git may be silent before it is given up.
	Stall time.Duration
	// Deep makes FetchTip and FetchCommit take the commit's ancestors too.
	Deep bool
}

// History is how much a clone takes.
type History int

// The kinds of clone.
const (
	DefaultTip  History = iota // the default branch's last commit; FetchTip is cheaper
	CommitsOnly                // all branches and tags, without files where the server allows
	Everything
)

// Clone makes a bare clone in dir.
func (r Remote) Clone(ctx context.Context, dir string, history History) error {
	args := []string{"clone", "--bare", "--progress", "--template="}
	switch history {
	case DefaultTip:
		args = append(args, "--depth=1", "--no-tags")
	case CommitsOnly:
		args = append(args, "--filter=tree:0")
	}
	_, err := r.transfer(ctx, "", append(args, "--", r.URL, dir)...)
	return err
}

// FetchedTip is the name of the commit that FetchTip has fetched.
const FetchedTip = "FETCH_HEAD"

// FetchTip makes a bare repository in dir that holds the default branch's last
// commit. Unlike a clone, it does not have the server list every branch. It
// fails for a repository of SHA-256 ids.
func (r Remote) FetchTip(ctx context.Context, dir string) error {
	return r.fetch(ctx, dir, "HEAD", sha1.Size)
}

// FetchCommit makes a bare repository in dir that holds one commit.
func (r Remote) FetchCommit(ctx context.Context, dir, commit string) error {
	return r.fetch(ctx, dir, commit, HashOf(commit))
}

func (r Remote) fetch(ctx context.Context, dir, revision string, hash Hash) error {
	if err := makeBare(dir, hash); err != nil {
		return err
	}
	depth := "--depth=1"
	if r.Deep {
		depth = "--update-shallow" // the server may lack some itself
	}
	_, err := r.transfer(ctx, dir,
		"fetch", "--progress", depth, "--no-tags", "--no-recurse-submodules", "--", r.URL, revision)
	return err
}

// makeBare makes the least repository of gitrepository-layout(5). git init
// would cost a process, which probes the file system and rewrites its settings several times.
func makeBare(dir string, hash Hash) error {
	config := "[core]\nbare = true\nrepositoryFormatVersion = 0\n"
	if hash == sha256.Size {
		config = "[core]\nbare = true\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n"
	}
	for _, name := range []string{"objects", "refs"} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o777); err != nil {
			return fmt.Errorf("make a repository to fetch into: %w", err)
		}
	}
	for name, text := range map[string]string{"HEAD": "ref: refs/heads/main\n", "config": config} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			return fmt.Errorf("make a repository to fetch into: %w", err)
		}
	}
	return nil
}

// Refs maps the remote's refs that end in one of the patterns, or else all its
// branches and tags, to object ids. A peeled tag's name ends in "^{}".
func (r Remote) Refs(ctx context.Context, patterns ...string) (map[string]string, error) {
	args := []string{"ls-remote"}
	if len(patterns) == 0 {
		args = append(args, "--heads", "--tags")
	}
	// The settings of whatever repository we are in would not reach a clone, so they must not count here.
	out, err := r.transfer(ctx, noRepository, slices.Concat(args, []string{"--", r.URL}, patterns)...)
	refs := map[string]string{}
	for line := range strings.Lines(string(out)) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		refs[name] = id
	}
	return refs, err
}

// environment carries the settings and the login, which thus reach neither a
// command line nor a file.
func (r Remote) environment() []string {
	env := []string{"GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never"}
	settings := [][2]string{
		{"core.hooksPath", os.DevNull},
		{"core.fsync", "none"},
		{"gc.auto", "0"},
		{"maintenance.auto", "false"},
		{"fetch.unpackLimit", "1"},
		{"clone.rejectShallow", "false"},
		{"protocol.ext.allow", "never"},
		{"credential.interactive", "false"},
		// The user may have settings that apply by a remote's URL, with includeIf "hasconfig:remote.*.url:...".
		{"remote.drover.url", r.URL},
	}
	scope := "credential." + r.Login.Origin
	switch {
	case r.Login.Header != "":
		// The empty value drops the user's headers, since a server takes only one login.
		key := "http." + r.Login.Origin + "/.extraHeader"
		settings = append(settings, [2]string{key, ""}, [2]string{key, r.Login.Header})
	case r.Login.UserOnly:
		settings = append(settings, [2]string{scope + ".username", r.Login.User})
	case r.Login.Origin != "":
		// The empty value drops the user's helpers, one of which might store the login.
		const helper = `!f() { if [ "$1" = get ]; then ` +
			`printf 'username=%s\npassword=%s\n' "$DROVER_GIT_USER" "$DROVER_GIT_PASSWORD"; fi; }; f`
		settings = append(settings, [2]string{scope + ".helper", ""}, [2]string{scope + ".helper", helper})
		env = append(env, "DROVER_GIT_USER="+r.Login.User, "DROVER_GIT_PASSWORD="+r.Login.Password)
	}
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT")) // the user's own come first
	for _, setting := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]))
		env = append(env, fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}

// transfer runs git and ends it if it reports no progress for too long,
// which works alike for every transport.
func (r Remote) transfer(ctx context.Context, gitDir string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stderr := &transferLog{patience: r.Stall, watchdog: time.AfterFunc(r.Stall, func() { cancel(ErrStalled) })}
	defer stderr.watchdog.Stop()
	repo := Repo{Env: r.environment(), Disposable: true}
	if gitDir != "" {
		repo.Env = append(repo.Env, "GIT_DIR="+gitDir)
	}
	cmd := repo.command(ctx, args...)
	cmd.Stderr = stderr
	return output(ctx, cmd, stderr.message)
}

// transferLog keeps the end of what git reports.
type transferLog struct {
	patience time.Duration
	watchdog *time.Timer
	tail     []byte
}

func (l *transferLog) Write(data []byte) (int, error) {
	const keep = 16 << 10
	l.watchdog.Reset(l.patience)
	l.tail = append(l.tail, data...)
	l.tail = l.tail[max(0, len(l.tail)-keep):]
	return len(data), nil
}

// message is the log without its progress reports.
func (l *transferLog) message(exit error) string {
	var kept []string
	for line := range strings.FieldsFuncSeq(string(l.tail), func(r rune) bool { return r == '\r' || r == '\n' }) {
		line = strings.TrimSpace(line)
		progress := strings.Contains(line, "% (") || strings.Contains(line, " objects: ") ||
			strings.HasPrefix(line, "Cloning into") || strings.HasPrefix(line, "remote: Total")
		if line != "" && !progress {
			kept = append(kept, line)
		}
	}
	if len(kept) == 0 {
		return exit.Error()
	}
	return strings.Join(kept, "\n")
}
