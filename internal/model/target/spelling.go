package target

import (
	"net/url"
	"strings"
)

const azureHost = "dev.azure.com"

// mainHosts has every name of the hosts that ignore the case of a repository's path.
// Nothing is assumed of any other server, where two spellings may be two repositories.
var mainHosts = map[string]string{
	"github.com":               "github.com",
	"www.github.com":           "github.com",
	"ssh.github.com":           "github.com",
	"ssh.github.com:443":       "github.com",
	"gitlab.com":               "gitlab.com",
	"www.gitlab.com":           "gitlab.com",
	"altssh.gitlab.com":        "gitlab.com",
	"altssh.gitlab.com:443":    "gitlab.com",
	"bitbucket.org":            "bitbucket.org",
	"www.bitbucket.org":        "bitbucket.org",
	"altssh.bitbucket.org":     "bitbucket.org",
	"altssh.bitbucket.org:443": "bitbucket.org",
	"codeberg.org":             "codeberg.org",
	"gitea.com":                "gitea.com",
	azureHost:                  azureHost,
	"ssh.dev.azure.com":        azureHost,
}

// MainHost is the usual name of a host. known says that its repositories' spellings are folded.
func MainHost(host string) (name string, known bool) {
	if strings.HasSuffix(host, ".visualstudio.com") {
		return azureHost, true
	}
	if name, known = mainHosts[host]; known {
		return name, true
	}
	return host, false
}

// Fold returns text that is equal for all spellings of one target's identity. It is for
// comparing only: what is stored goes by the identity, which keeps its spelling.
func Fold(identity string) string {
	host, rest, _ := strings.Cut(identity, "/")
	mainHost, known := MainHost(host)
	if !known {
		return identity
	}
	// A folder inside the repository keeps its case.
	repository, _, _ := strings.Cut(rest, subdirMark)
	folder := rest[len(repository):]
	repository = strings.ToLower(repository)
	if mainHost == azureHost {
		repository = azurePath(host, repository)
	}
	return mainHost + "/" + repository + folder
}

// azurePath turns each of Azure DevOps' forms into organisation/project/_git/repository.
func azurePath(host, path string) string {
	// The form git@host:path is no URL, so its spaces are still encoded.
	if decoded, err := url.PathUnescape(path); err == nil {
		path = decoded
	}
	parts := strings.Split(path, "/")
	if len(parts) == 4 && parts[0] == "v3" {
		return strings.Join([]string{parts[1], parts[2], "_git", parts[3]}, "/")
	}
	if organisation, isOld := strings.CutSuffix(host, ".visualstudio.com"); isOld {
		parts = strings.Split(organisation+"/"+strings.TrimPrefix(path, "defaultcollection/"), "/")
	}
	// A project that has its repository's name may be left out.
	if len(parts) == 3 && parts[1] == "_git" {
		parts = []string{parts[0], parts[2], "_git", parts[2]}
	}
	return strings.Join(parts, "/")
}
