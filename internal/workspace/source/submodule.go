package source

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/locator"
)

const (
	maxSubmoduleDepth = 5
	maxSubmodules     = 200
)

// parent is a commit that has submodules.
type parent struct {
	target.Target
	checkout, folder string // as in its repository
	prefix           string // its place in the tree
	depth            int
}

// takeSubmodules fetches what it safely can, and records the rest as missing.
func (p policy) takeSubmodules(ctx context.Context, of parent, modules []git.TreeEntry, into *tree) error {
	var urls map[string]string
	// The tree has no links yet, so this cannot be a file from outside.
	if file := filepath.Join(into.root, of.prefix, ".gitmodules"); isFile(file) {
		var err error
		if urls, err = git.SubmoduleURLs(ctx, file); err != nil && git.ExitCode(err) < 0 {
			return err
		}
	}
	for _, module := range modules {
		name := path.Join(of.prefix, module.Path)
		index := len(into.Submodules)
		record := Submodule{Path: name, URL: locator.Redact(urls[module.Path]), Commit: module.OID}
		into.Submodules = append(into.Submodules, record)
		err := p.takeSubmodule(ctx, of, module, urls[module.Path], into)
		// A host's fault passes, and is no reason to pay for an analysis of a part.
		if reason, ok := errors.AsType[*Unavailable](err); ok && reason.HostFault.Kind == "" {
			into.Submodules[index].Missing = reason.Reason
		} else if err != nil {
			return fmt.Errorf("submodule %q: %w", name, err)
		}
	}
	return nil
}

// takeSubmodule fetches the submodule that was last recorded in the tree.
func (p policy) takeSubmodule(ctx context.Context, of parent, module git.TreeEntry, address string, into *tree) error {
	t, err := of.locate(module.Path, address)
	if err != nil {
		return err
	}
	if of.depth >= maxSubmoduleDepth || len(into.Submodules) > maxSubmodules {
		return unavailable("only %d submodules are fetched, to a depth of %d", maxSubmodules, maxSubmoduleDepth)
	}
	t.Revision = module.OID
	_, err = p.take(ctx, t, into, path.Join(of.prefix, module.Path), of.depth+1)
	fault, ok := errors.AsType[*Unavailable](err)
	if ok && fault.HostFault.Kind == model.HostUnreached && origin(t.Locator) != origin(of.Locator) {
		// Another port or protocol may never be open to this machine, as SSH behind a firewall.
		fault.HostFault = model.HostFault{}
	}
	return err
}

// locate finds where a submodule can be had. The source chose the address, so
// it is followed only to the host that the user named.
func (of parent) locate(name, address string) (target.Target, error) {
	if dir := filepath.Join(of.checkout, of.folder, name); of.checkout != "" && isCheckoutRoot(dir) {
		return target.Target{Kind: target.Local, Locator: dir}, nil
	}
	switch {
	case of.Kind == target.Local:
		return target.Target{}, unavailable("it is not checked out (git submodule update --init does that)")
	case address == "":
		return target.Target{}, unavailable(".gitmodules gives no URL for it")
	case strings.HasPrefix(address, "./") || strings.HasPrefix(address, "../"):
		address = relativeTo(of.Locator, address)
	case path.IsAbs(address):
		address = (&url.URL{Scheme: "file", Path: address}).String()
	}
	t, err := locator.Remote(address)
	if err != nil {
		return t, unavailable("its URL is not one that drover follows")
	}
	if t.Host() != of.Host() {
		return t, unavailable("it is not on the same host as the repository")
	}
	t.Credential = ""
	if origin(t.Locator) == origin(of.Locator) {
		t.Credential, t.CredentialRepo = of.Credential, of.CredentialRepo
	}
	return t, nil
}

// relativeTo resolves a submodule's relative URL, which starts inside its parent's.
func relativeTo(locator, relative string) string {
	if base, err := url.Parse(locator); err == nil && strings.Contains(locator, "://") {
		return base.JoinPath(relative).String()
	}
	host, file, _ := strings.Cut(locator, ":")
	return host + ":" + path.Join(file, relative)
}

func isFile(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.Mode().IsRegular()
}
