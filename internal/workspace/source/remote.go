package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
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
	// credentialRepo is a checkout whose settings may give one more login when those are spent.
	credentialRepo string
	// secrets are kept out of messages.
	secrets []string
}

func (p policy) remote(t target.Target) *remote {
	r := &remote{policy: p, url: t.Locator, logins: logins(t), credentialRepo: t.CredentialRepo}
	for _, login := range r.logins {
		// Hiding a short name wherever it occurs would garble the message.
		if secret := cmp.Or(login.Password, login.User); len(secret) >= 6 {
			r.secrets = append(r.secrets, secret)
		}
	}
	return r
}

// fetch makes a bare repository in dir that holds the revision, and returns its name there.
func (r *remote) fetch(ctx context.Context, revision, dir string) (name string, err error) {
	commit := ""
	if revision != "" {
		if commit, err = r.resolve(ctx, revision, dir); err != nil {
			return "", err
		}
	}
	err = r.call(ctx, func(server git.Remote) (err error) {
		name, err = transfer(ctx, server, commit, dir)
		return err
	})
	return name, err
}

// transfer takes a commit, or for "" the default branch's last, in the cheapest way that the server allows.
func transfer(ctx context.Context, server git.Remote, commit, dir string) (name string, err error) {
	if err := durable.RemoveAll(dir); err != nil {
		return "", err
	}
	if commit == "" {
		name = git.FetchedTip
		err = server.FetchTip(ctx, dir)
	} else {
		name = commit
		err = server.FetchCommit(ctx, dir, commit)
	}
	if commit == "" && says(err, "mismatched algorithms", "object format") {
		// Only a clone learns the server's kind of ids.
		name = ""
		extent := git.DefaultTip
		if server.Deep {
			extent = git.Everything
		}
		err = cloneAfresh(ctx, server, dir, extent)
	}
	if says(err, "does not support shallow", "unadvertised object") {
		// An old or plain file server cannot send one commit alone.
		name = commit
		err = cloneAfresh(ctx, server, dir, git.Everything)
	}
	if says(err, "not our ref", "couldn't find remote ref") {
		return "", noSuchRevision(commit)
	}
	return name, err
}

func cloneAfresh(ctx context.Context, server git.Remote, dir string, history git.History) error {
	slog.Debug("the server cannot be fetched from, so it is cloned", "dir", dir)
	if err := durable.RemoveAll(dir); err != nil {
		return err
	}
	return server.Clone(ctx, dir, history)
}

// resolve finds a revision's commit. Only an abbreviated commit takes more
// than the list of refs: a clone of the history, in a folder named after scratch.
func (r *remote) resolve(ctx context.Context, revision, scratch string) (string, error) {
	var patterns []string
	names := []string{"refs/heads/" + revision, "refs/tags/" + revision}
	if revision == "" || revision == "HEAD" || strings.HasPrefix(revision, "refs/") {
		name := cmp.Or(revision, "HEAD")
		names = []string{name}
		patterns = []string{name, name + "^{}"}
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
		return "", fmt.Errorf("make a folder to clone into: %w", err)
	}
	defer func() { _ = durable.RemoveAll(dir) }()
	// A clone that fails empties its folder.
	if err := r.call(ctx, func(server git.Remote) error { return server.Clone(ctx, dir, git.CommitsOnly) }); err != nil {
		return "", err
	}
	return repository{gitDir: dir}.commit(ctx, abbreviation)
}

// call does one exchange with the server, through transient faults and refused logins.
func (r *remote) call(ctx context.Context, exchange func(git.Remote) error) error {
	var first error
	for {
		var raw error
		err := r.retry(ctx, func() error {
			server := git.Remote{URL: r.url, Login: r.logins[0], Stall: r.stall, Deep: r.historyFor != ""}
			raw = exchange(server)
			return r.classify(ctx, server, raw)
		})
		fault, ok := errors.AsType[*Unavailable](err)
		// Forges say "not found" to a valid login that may not see the repository.
		if !ok || !fault.LoginRefused && !says(raw, "not found") {
			return err
		}
		first = cmp.Or(first, err)
		if len(r.logins) == 1 && !r.addRepoLogin(ctx) {
			return first
		}
		r.logins = r.logins[1:]
	}
}

// addRepoLogin adds the HTTP header of credentialRepo as a login, once, and reports whether it has any.
func (r *remote) addRepoLogin(ctx context.Context) bool {
	gitDir := r.credentialRepo
	r.credentialRepo = ""
	if gitDir == "" || !strings.HasPrefix(r.url, "http") {
		return false
	}
	// Settings that cannot be read leave the server's refusal as the cause.
	header, _ := git.ExtraHeader(ctx, gitDir, r.url)
	words := strings.Fields(header)
	if len(words) < 2 {
		return false
	}
	r.logins = append(r.logins, git.Login{Origin: origin(r.url), Header: header})
	r.secrets = append(r.secrets, words[len(words)-1])
	return true
}
