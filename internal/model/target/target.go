// Package target turns what people type or list into targets with stable identities.
package target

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
	// Results are, for the workspace itself, the folders that its own analysis writes to.
	// What they hold is no change of the source.
	Results []string `json:"results,omitempty"`
	// Credential was taken out of the locator. It lives in memory only.
	Credential string `json:"-"`
	// CredentialRepo is the workspace's Git folder. The HTTP headers that its settings have
	// for the target's server, as a CI checkout leaves them, are the last login to try.
	CredentialRepo string `json:"-"`
}
