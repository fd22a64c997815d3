package findings

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-cli/drover/internal/model/finding"
	"github.com/drover-cli/drover/internal/model/target"
	"github.com/drover-cli/drover/internal/workspace/locator"
	"github.com/drover-cli/drover/internal/workspace/result"
	"github.com/drover-cli/drover/internal/workspace/source"
)

// The kinds of server: config.ForgeKinds, and Bitbucket's own product for self-hosting.
const (
	azure           = "azure"
	bitbucket       = "bitbucket"
	bitbucketServer = "bitbucket server"
	gitea           = "gitea"
	github          = "github"
	gitlab          = "gitlab"
)

// forge is a repository's page on a server. The zero forge has none.
type forge struct{ kind, home string }

// forgeOf recognises a server by the user's settings, or else by its name and the shape of its paths.
func forgeOf(identity string, kinds map[string]string) forge {
	address, repo, _ := strings.Cut(identity, "/")
	host, port, _ := strings.Cut(address, ":")
	if host == "" {
		return forge{}
	}
	kind := cmp.Or(kinds[address], kinds[host], guessForge(host, repo))
	// An identity does not say whose port it has. These are the usual ones of ssh.
	if strings.Contains(port, "22") || port == "7999" || port == "443" {
		address = host
	}
	parts := strings.Split(repo, "/")
	switch {
	case kind == "":
		return forge{}
	case host == "ssh.github.com" || host == "altssh.gitlab.com" || host == "altssh.bitbucket.org":
		_, address, _ = strings.Cut(host, ".")
	case kind == azure && len(parts) == 4 && parts[0] == "v3":
		address, repo = "dev.azure.com", path.Join(parts[1], parts[2], "_git", parts[3])
	case kind == bitbucket && host != "bitbucket.org" && len(parts) >= 2:
		kind, repo = bitbucketServer, bitbucketServerPath(parts)
	}
	return forge{kind, "https://" + address + "/" + escapePath(repo)}
}

func guessForge(host, repo string) string {
	labels := strings.FieldsFunc(host, func(r rune) bool { return r == '.' || r == '-' })
	has := func(names ...string) bool {
		return slices.ContainsFunc(labels, func(label string) bool { return slices.Contains(names, label) })
	}
	switch {
	case strings.Contains("/"+repo, "/_git/") || strings.HasSuffix(host, "dev.azure.com") || has("visualstudio"):
		return azure
	case has("github", "ghe"):
		return github
	case has("gitlab"):
		return gitlab
	case has("bitbucket"):
		return bitbucket
	case has("gitea", "forgejo", "codeberg"):
		return gitea
	}
	return ""
}

// bitbucketServerPath turns [CONTEXT/scm/]PROJECT/REPO into the path of its page.
func bitbucketServerPath(parts []string) string {
	context, owner, name := parts[:len(parts)-2], parts[len(parts)-2], parts[len(parts)-1]
	prefix := strings.TrimSuffix(path.Join(context...), "scm")
	if user, isPersonal := strings.CutPrefix(owner, "~"); isPersonal {
		return path.Join(prefix, "users", user, "repos", name)
	}
	return path.Join(prefix, "projects", strings.ToUpper(owner), "repos", name)
}

func escapePath(name string) string { return (&url.URL{Path: name}).EscapedPath() }

// renderedFormats are shown as a page unless the link asks for their text, and then have no lines to go to.
var renderedFormats = []string{
	".md", ".markdown", ".mdx", ".rst", ".adoc", ".asciidoc", ".org", ".textile", ".csv", ".tsv", ".svg", ".ipynb",
}

func (f forge) link(commit, file string, e finding.Evidence) string {
	first, last := strconv.Itoa(e.Line), strconv.Itoa(e.Last())
	// lines spells the fragment, given what comes before each number.
	lines := func(beforeFirst, beforeLast string) string {
		switch {
		case e.Line == 0:
			return ""
		case e.Last() == e.Line:
			return beforeFirst + first
		}
		return beforeFirst + first + beforeLast + last
	}
	plain := func(query string) string {
		if e.Line > 0 && slices.Contains(renderedFormats, strings.ToLower(path.Ext(file))) {
			return query
		}
		return ""
	}
	name := escapePath(file)
	switch f.kind {
	case github:
		return f.home + "/blob/" + commit + "/" + name + plain("?plain=1") + lines("#L", "-L")
	case gitlab:
		return f.home + "/-/blob/" + commit + "/" + name + plain("?plain=1") + lines("#L", "-")
	case gitea:
		return f.home + "/src/commit/" + commit + "/" + name + plain("?display=source") + lines("#L", "-L")
	case bitbucket:
		return f.home + "/src/" + commit + "/" + name + plain("?fileviewer=file-view-default") + lines("#lines-", ":")
	case bitbucketServer:
		return f.home + "/browse/" + name + "?at=" + commit + lines("#", "-")
	case azure:
		name = strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(file))
		link := f.home + "?path=/" + name + "&version=GC" + commit
		if e.Line > 0 {
			// The selection ends at the start of the next line.
			link += fmt.Sprintf("&line=%d&lineEnd=%d&lineStartColumn=1&lineEndColumn=1&lineStyle=plain&_a=contents",
				e.Line, e.Last()+1)
		}
		return link
	}
	return ""
}

// linker makes the permalinks of one result.
type linker struct {
	forge
	identity string
	source   source.Source
	kinds    map[string]string
}

func newLinker(p result.Provenance, kinds map[string]string) linker {
	l := linker{identity: p.Source.RepositoryOf(p.Identity), source: p.Source, kinds: kinds}
	if p.Kind == target.Repository {
		l.forge = forgeOf(l.identity, kinds)
	}
	return l
}

// Home is the address of the result's repository on the web, or "".
func (r *Result) Home() string { return r.links.home }

// to returns the link to evidence in a revision, or "" if there is no page that is sure to show it.
func (l linker) to(e finding.Evidence, revision string) string {
	if len(l.source.Documents) > 0 {
		return l.toDocument(e)
	}
	file := path.Clean(e.Path)
	if !fs.ValidPath(file) || file == "." || l.source.Uncommitted {
		return ""
	}
	var inner source.Submodule
	for _, module := range l.source.Submodules {
		if strings.HasPrefix(file, module.Path+"/") && len(module.Path) > len(inner.Path) {
			inner = module
		}
	}
	switch {
	case inner.Path == "":
		return l.link(revision, file, e)
	case revision != l.source.Revision:
		return ""
	}
	identity := path.Join(l.identity, strings.TrimSuffix(inner.URL, ".git"))
	if !strings.HasPrefix(inner.URL, "../") {
		remote, _ := locator.Remote(inner.URL) // one that is no locator has no identity, and so no forge
		identity = remote.Identity
	}
	return forgeOf(identity, l.kinds).link(inner.Commit, strings.TrimPrefix(file, inner.Path+"/"), e)
}

func (l linker) toDocument(e finding.Evidence) string {
	for _, document := range l.source.Documents {
		isCited := document.Path == e.Path || e.Path == "" && e.Page > 0 && len(l.source.Documents) == 1
		isOnWeb := strings.HasPrefix(document.URL, "https://") || strings.HasPrefix(document.URL, "http://")
		switch {
		case isCited && isOnWeb && e.Page > 0:
			return document.URL + "#page=" + strconv.Itoa(e.Page)
		case isCited && isOnWeb:
			return document.URL
		}
	}
	return ""
}
