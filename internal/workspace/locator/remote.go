package locator

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/drover-cli/drover/internal/model/target"
)

var errNotLocator = errors.New("not a repository locator: " +
	"write https://host/owner/repo, ssh://..., git@host:owner/repo or file:///path")

const revisionAdvice = "give any branch, tag or commit in a list's revision field"

// Remote makes the target for a repository locator, by its shape alone.
func Remote(text string) (target.Target, error) {
	if err := checkText(text); err != nil {
		return target.Target{}, err
	}
	if strings.Contains(text, "://") {
		return remoteURL(text)
	}
	first, rest, _ := strings.Cut(text, "/")
	host, port, hasColon := strings.Cut(first, ":")
	_, err := strconv.ParseUint(port, 10, 16)
	isPort := err == nil
	hasOwnerAndName := strings.Contains(strings.Trim(rest, "/"), "/")
	switch {
	case hasColon && (!isPort || strings.Contains(host, "@")):
		return remoteSCP(text)
	case hasOwnerAndName && isHost(host) && (hasColon || strings.Contains(host, ".")):
		return remoteURL("https://" + text)
	}
	return target.Target{}, errNotLocator
}

func remoteURL(text string) (target.Target, error) {
	address, err := parseURL(text)
	if err != nil {
		return target.Target{}, err
	}
	if address.Scheme == "file" {
		file, err := filePath(address)
		if err != nil {
			return target.Target{}, err
		}
		return remoteFile(file)
	}
	host, err := hostOf(address)
	if err != nil {
		return target.Target{}, err
	}
	name, err := repositoryPath(address.Path)
	if err != nil {
		return target.Target{}, err
	}
	t := target.Target{Identity: host + "/" + name, Kind: target.Repository, Name: path.Base(name)}
	clean := url.URL{Scheme: address.Scheme, Host: host, Path: path.Clean(address.Path)}
	if isWeb(address) {
		t.Credential = address.User.String()
		if err := checkIsRepository(clean); err != nil {
			return target.Target{}, err
		}
		if repo := browsedRepository(t.Host(), clean.Path); repo != "" {
			page := strings.TrimPrefix(clean.Path, repo)
			clean.Path = repo
			return target.Target{}, fmt.Errorf("this is a page of a repository: write %s, and %s%s",
				&clean, revisionAdvice, folderAdvice(clean.String(), page))
		}
	} else if address.User != nil {
		if _, hasPassword := address.User.Password(); hasPassword || !isUser(address.User.Username()) {
			return target.Target{}, errors.New("only a plain user name may come before the host: ssh logs in with a key")
		}
		clean.User = address.User
	}
	t.Locator = clean.String()
	if strings.ContainsAny(text, "?#") {
		return target.Target{}, fmt.Errorf("a repository has no ? or # part: write %s, and %s", t.Locator, revisionAdvice)
	}
	return t, nil
}

// remoteSCP reads [user@]host:path. Without a user the host needs a dot, or
// any mistyped word with a colon would pass for a server.
func remoteSCP(text string) (target.Target, error) {
	login, file, _ := strings.Cut(text, ":")
	user, host, hasUser := strings.Cut(login, "@")
	if !hasUser {
		user, host = "", login
	}
	isServer := isHost(host) && (isUser(user) || !hasUser && strings.Contains(host, "."))
	if !isServer || strings.ContainsAny(file, ":?#") {
		return target.Target{}, errNotLocator
	}
	name, err := repositoryPath(file)
	if err != nil {
		return target.Target{}, err
	}
	return repository(strings.ToLower(host)+"/"+name, login+":"+path.Clean(file)), nil
}

func remoteFile(file string) (target.Target, error) {
	identity := trimGit(file)
	if identity == "" {
		return target.Target{}, errors.New("no repository is named: write file:///path/to/repo")
	}
	address := url.URL{Scheme: "file", Path: file}
	return repository(identity, address.String()), nil
}

func repository(identity, locator string) target.Target {
	return target.Target{Identity: identity, Kind: target.Repository, Name: path.Base(identity), Locator: locator}
}

// repositoryPath is the part of an identity that follows the host.
func repositoryPath(file string) (string, error) {
	name := strings.TrimPrefix(trimGit(path.Clean("/"+file)), "/")
	climbs := slices.Contains(strings.Split(file, "/"), "..") || strings.Trim(path.Base(name), ".") == ""
	switch {
	case name == "":
		return "", errors.New("no repository follows the host")
	case climbs || strings.HasPrefix(name, "-"):
		return "", errors.New(`a repository's path cannot contain ".." or start with "-"`)
	case strings.Contains(name, "@"):
		return "", errors.New("a repository's path has no @: " +
			"give a revision in a list's revision field, and percent-encode a password")
	case strings.ContainsAny(name, `,;|"<>\`):
		return "", errors.New("a repository's path has none of , ; | \" < > \\: " +
			"a list with columns needs a header that names the source column")
	}
	return name, nil
}

func trimGit(file string) string {
	return strings.TrimSuffix(strings.TrimSuffix(file, ".git"), "/")
}

// browsedRepository returns the repository that a forge's web page belongs to,
// or "" if file is not such a page.
func browsedRepository(host, file string) string {
	parts := strings.Split(file, "/")[1:]
	for i := 2; i < len(parts); i++ {
		page := host == "github.com" || host == "bitbucket.org" || host == "codeberg.org"
		if i+1 < len(parts) && !strings.HasSuffix(file, ".git") {
			switch parts[i] {
			case "-", "+", "tree", "blob", "commit", "commits", "pull":
				page = true
			case "src":
				page = page || slices.Contains([]string{"branch", "tag", "commit"}, parts[i+1])
			}
		}
		if page {
			return "/" + strings.Join(parts[:i], "/")
		}
	}
	return ""
}

// parseURL does not pass on the parser's error, which quotes the credential.
func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Opaque != "" {
		return nil, errors.New("not a valid URL: check the host and port, and percent-encode special characters")
	}
	if address.Scheme != "file" && strings.ContainsFunc(text, unicode.IsSpace) {
		return nil, errors.New("a URL has no spaces: put one target on a line, or write a space as %20")
	}
	return address, checkText(address.Path)
}

func filePath(address *url.URL) (string, error) {
	isLocal := (address.Host == "" || address.Host == "localhost") && address.User == nil
	if !isLocal || !path.IsAbs(address.Path) || address.RawQuery != "" || address.Fragment != "" {
		return "", errors.New("a file URL is file:// and an absolute path, with any ? or # percent-encoded")
	}
	return path.Clean(address.Path), nil
}

// hostOf is the host in lower case, with the port unless it is the scheme's default.
func hostOf(address *url.URL) (string, error) {
	var standard string
	switch address.Scheme {
	case "https":
		standard = "443"
	case "http":
		standard = "80"
	case "ssh":
		standard = "22"
	case "git":
		standard = "9418"
	default:
		return "", errors.New("the scheme must be https, http, ssh, git or file")
	}
	if !isHost(address.Hostname()) && !strings.HasPrefix(address.Host, "[") || strings.Contains(address.Host, "%") {
		return "", errors.New("the host is missing or malformed")
	}
	return strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(address.Host, ":"+standard), ":")), nil
}

func isWeb(address *url.URL) bool { return address.Scheme == "https" || address.Scheme == "http" }

func isHost(host string) bool { return isWord(host, ".-_") }

func isUser(user string) bool { return isWord(user, ".-_+@") }

// isWord accepts ASCII letters and digits, and after the first also punctuation.
func isWord(text, punctuation string) bool {
	for i, r := range text {
		alphanumeric := r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
		if !alphanumeric && (i == 0 || !strings.ContainsRune(punctuation, r)) {
			return false
		}
	}
	return text != ""
}
