package locator

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model/target"
)

var errAPIAddress = errors.New("this is an address of the host's API, which git cannot clone: " +
	"write the repository's clone address, or keep the field clone_url, http_url_to_repo or remoteUrl in the export")

// siteSections are the first words of a host's paths that are no owner's name.
var siteSections = map[string][]string{
	"github.com": {
		"orgs", "users", "topics", "trending", "collections", "marketplace", "sponsors", "stars", "enterprises",
	},
	"gitlab.com":   {"groups", "users", "explore", "dashboard"},
	"codeberg.org": {"org", "explore"},
	"gitea.com":    {"org", "explore"},
}

// checkIsRepository refuses a web address whose shape shows that it leads to something else.
func checkIsRepository(address url.URL) error {
	if isAPIAddress(&address) {
		return errAPIAddress
	}
	parts := strings.Split(strings.Trim(address.Path, "/"), "/")
	if clone := bitbucketClonePath(parts); clone != "" {
		address.Path = clone
		return fmt.Errorf("this is a page of a repository: write %s, and %s", &address, revisionAdvice)
	}
	host, known := target.MainHost(address.Host)
	const overview = "this is an owner's or an overview page, not a repository: write "
	switch {
	case host == "dev.azure.com" && !slices.Contains(parts[:len(parts)-1], "_git"):
		return errors.New(overview + "https://dev.azure.com/ORGANISATION/PROJECT/_git/REPO for each, " +
			"or use the output of `az repos list` as the list")
	case !known || len(parts) > 1 && !slices.Contains(siteSections[host], strings.ToLower(parts[0])):
		return nil
	case host == "github.com":
		return fmt.Errorf(overview+"https://github.com/OWNER/REPO for each, or use the output of `%s` as the list",
			ghCommand(parts))
	}
	return fmt.Errorf(overview+"https://%s/OWNER/REPO for each, or use the host's JSON export as the list", host)
}

// ghCommand lists the repositories that a page of GitHub shows.
func ghCommand(parts []string) string {
	name := parts[min(1, len(parts)-1)]
	isOwner := len(parts) == 1 || parts[0] == "orgs" || parts[0] == "users"
	switch {
	case !isWord(name, "-_.") || slices.Contains(siteSections["github.com"], name) || name == "search":
	case isOwner:
		return "gh repo list " + name + " --limit 1000 --json url"
	case parts[0] == "topics":
		return "gh search repos --topic " + name + " --limit 1000 --json url"
	}
	return "gh search repos WORDS --json url"
}

// bitbucketClonePath is for Bitbucket Data Center's /projects/KEY/repos/NAME/browse. It is "" for any other path.
func bitbucketClonePath(parts []string) string {
	for i := 0; i+4 < len(parts); i++ {
		owner, known := map[string]string{"projects": "", "users": "~"}[parts[i]]
		if known && parts[i+2] == "repos" && parts[i+4] == "browse" {
			return path.Join("/", path.Join(parts[:i]...), "scm", owner+strings.ToLower(parts[i+1]), parts[i+3]+".git")
		}
	}
	return ""
}

// isAPIAddress knows the APIs of GitHub, GitLab, Gitea, Bitbucket and Azure DevOps, on any server.
func isAPIAddress(address *url.URL) bool {
	host := strings.ToLower(address.Host)
	if host == "api.github.com" || host == "api.bitbucket.org" {
		return true
	}
	if strings.HasPrefix(host, "api.") && strings.HasSuffix(host, ".ghe.com") {
		return true
	}
	marks := []string{"/api/v3/repos/", "/api/v1/repos/", "/api/v4/projects/", "/_apis/", "/rest/api/1.0/"}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(address.Path, mark) })
}
