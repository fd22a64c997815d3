// Package target describes one thing to analyse: its kind, its identity and its folder name.
// Package locator makes targets of what people type or list.
package target

import (
	"net/url"
	"strings"
)

// Kind is the route by which a target's source is acquired.
type Kind string

// The three routes.
const (
	Repository Kind = "repository"
	Local      Kind = "local"
	Documents  Kind = "documents"
)

// WorkspaceIdentity is the identity of the workspace's own root as a local target.
const WorkspaceIdentity = "local:."

// Target is one thing to analyse, as intake described it.
type Target struct {
	Identity string `json:"identity"`
	Kind     Kind   `json:"kind"`
	Name     string `json:"name"`
	// Locator is a clonable URL, an absolute path or a document's URL. It holds no credential.
	Locator string `json:"locator"`
	// Revision is the branch, tag or commit asked for; empty means the default.
	Revision string `json:"revision,omitempty"`
	Params   Params `json:"params,omitzero"`
	Part
	// Results are, for the workspace itself, the folders that its own analysis writes to.
	// What they hold is no change of the source.
	Results []string `json:"results,omitempty"`
	// Credential was taken out of the locator. It lives in memory only.
	Credential string `json:"-"`
	// CredentialRepo is the workspace's Git folder. The HTTP headers that its settings have
	// for the target's server, as a CI checkout leaves them, are the last login to try.
	CredentialRepo string `json:"-"`
}

// Host is the server that holds a remote repository, by its usual name, with its port if that is
// not the default. It is empty for every other target.
func (t Target) Host() string {
	if t.Kind != Repository {
		return ""
	}
	host, _, _ := strings.Cut(t.Identity, "/")
	host, _ = MainHost(host)
	return host
}

// Login is the user and password that were in the locator, or nil.
func (t Target) Login() *url.Userinfo {
	login, _, _ := strings.Cut(t.Credential, "?")
	address, err := url.Parse("//" + login + "@host")
	if login == "" || err != nil {
		return nil
	}
	return address.User
}

// SignedQuery is the whole query string of a document's URL if it held a secret.
func (t Target) SignedQuery() string {
	_, query, _ := strings.Cut(t.Credential, "?")
	return query
}
