package source

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
)

// remote is a repository that git has to fetch from.
type remote struct {
	policy
	url string
	// logins are tried in order; a refused one is dropped.
	logins []git.Login
	// lender is asked for one more login when those are spent.
	lender string
	// secrets are kept out of messages.
	secrets []string
}

func (p policy) remote(t target.Target) *remote {
	r := &remote{policy: p, url: t.Locator, logins: logins(t), lender: t.CredentialRepo}
	for _, login := range r.logins {
		// Hiding a short name wherever it occurs would garble the message.
		if secret := cmp.Or(login.Password, login.User); len(secret) >= 6 {
			r.secrets = append(r.secrets, secret)
		}
	}
	return r
}

// fetch makes a bare repository in dir that holds the revision, and returns its name there.
func (r *remote) fetch(ctx context.Context, revision, dir string) (string, error) {
	transfer := func(server git.Remote) error { return server.Clone(ctx, dir, git.DefaultTip) }
	if revision != "" {
		commit, err := r.resolve(ctx, revision, dir)
		if err != nil {
			return "", err
		}
		revision, transfer = commit, func(server git.Remote) error { return server.FetchCommit(ctx, dir, commit) }
	}
	return revision, r.call(ctx, func(server git.Remote) error {
		if err := durable.RemoveAll(dir); err != nil {
			return err
		}
		err := transfer(server)
		// An old or plain file server cannot send one commit alone.
		if says(err, "does not support shallow", "unadvertised object") {
			if err = durable.RemoveAll(dir); err == nil {
				err = server.Clone(ctx, dir, git.Everything)
			}
		}
		if says(err, "not our ref") {
			return noSuchRevision(revision)
		}
		return err
	})
}

// resolve finds a revision's commit. Only an abbreviated commit takes more
// than the list of refs: a clone of the history, in a folder named after scratch.
func (r *remote) resolve(ctx context.Context, revision, scratch string) (string, error) {
	var patterns []string
	names := []string{"refs/heads/" + revision, "refs/tags/" + revision}
	if revision == "" || revision == "HEAD" || strings.HasPrefix(revision, "refs/") {
		name := cmp.Or(revision, "HEAD")
		names, patterns = []string{name}, []string{name, name + "^{}"}
	}
	var refs map[string]string
	err := r.call(ctx, func(server git.Remote) (err error) {
		refs, err = server.Refs(ctx, patterns...)
		return err
	})
	if err != nil {
		return "", err
	}
	for _, name := range names {
		if commit := cmp.Or(refs[name+"^{}"], refs[name]); commit != "" {
			return commit, nil
		}
	}
	id := strings.ToLower(revision)
	if len(id) < 4 || strings.Trim(id, "0123456789abcdef") != "" {
		return "", noSuchRevision(revision)
	}
	if len(id) != 40 && len(id) != 64 {
		return r.expand(ctx, id, scratch)
	}
	for name, object := range refs {
		if object == id && refs[name+"^{}"] != "" {
			return refs[name+"^{}"], nil
		}
	}
	return id, nil
}

func (r *remote) expand(ctx context.Context, abbreviation, scratch string) (string, error) {
	dir, err := os.MkdirTemp(filepath.Dir(scratch), filepath.Base(scratch)+"-")
	if err != nil {
		return "", err
	}
	defer func() { _ = durable.RemoveAll(dir) }()
	// A clone that fails empties its folder.
	if err := r.call(ctx, func(server git.Remote) error { return server.Clone(ctx, dir, git.CommitsOnly) }); err != nil {
		return "", err
	}
	return repository{gitDir: dir}.commit(ctx, abbreviation)
}

// call does one exchange with the server, through passing faults and refused logins.
func (r *remote) call(ctx context.Context, exchange func(git.Remote) error) error {
	var first error
	for {
		var raw error
		err := r.retry(ctx, func() error {
			raw = exchange(git.Remote{URL: r.url, Login: r.logins[0], Stall: r.stall})
			return r.classify(raw)
		})
		fault, ok := errors.AsType[*Unavailable](err)
		// Forges say "not found" to a valid login that may not see the repository.
		if !ok || !fault.LoginRefused && !says(raw, "not found") {
			return err
		}
		if first = cmp.Or(first, err); len(r.logins) == 1 && !r.borrow(ctx) {
			return first
		}
		r.logins = r.logins[1:]
	}
}

// borrow adds the lender's headers as a login, once, and reports whether it has any.
func (r *remote) borrow(ctx context.Context) bool {
	lender := r.lender
	if r.lender = ""; lender == "" || !strings.HasPrefix(r.url, "http") {
		return false
	}
	// Settings that cannot be read leave the server's refusal as the cause.
	header, _ := git.ExtraHeader(ctx, lender, r.url)
	words := strings.Fields(header)
	if len(words) < 2 {
		return false
	}
	r.logins = append(r.logins, git.Login{Origin: origin(r.url), Header: header})
	r.secrets = append(r.secrets, words[len(words)-1])
	return true
}

func (r *remote) classify(err error) error {
	if errors.Is(err, git.ErrStalled) {
		return r.stalled()
	}
	failure, ok := errors.AsType[*git.Error](err)
	if !ok {
		return err
	}
	hidden := *failure
	hidden.Stderr = scrub(failure.Stderr, r.secrets)
	explained := explain(&hidden)
	fault, ok := errors.AsType[*Unavailable](explained)
	if !ok {
		return explained
	}
	fault.LoginRefused = says(err, "authentication failed", "could not read username", "could not read password", "unable to get password",
		"returned error: 401", "returned error: 403", "permission denied (", "permission denied, please", "host key verification failed",
		"too many authentication failures")
	fault.passing = !fault.LoginRefused && says(err, "could not resolve", "failed to connect", "couldn't connect", "connection refused",
		"connection reset", "connection closed", "timed out", "network is unreachable", "no route to host", "temporary failure",
		"early eof", "unexpected disconnect", "hung up unexpectedly", "rpc failed", "empty reply", "transfer closed", "recv failure",
		"non-properly terminated", "ssl_error_syscall", "returned error: 5", "returned error: 429", "returned error: 408")
	if fault.LoginRefused {
		fault.Reason = "the login was refused: " + strings.TrimSuffix(fault.Reason, ".") + ". Check that `git ls-remote " + r.url + "` works without asking anything"
	}
	return fault
}

// says reports whether git failed with one of the phrases, given in lower case.
func says(err error, phrases ...string) bool {
	failure, ok := errors.AsType[*git.Error](err)
	if !ok {
		return false
	}
	message := strings.ToLower(failure.Stderr)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}
