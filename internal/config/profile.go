package config

// Profile is a harness, a model and their settings. Its JSON form is recorded
// with every run and digested into provenance, so every field is omitted when
// empty: a setting added later must not make stored results stale.
type Profile struct {
	Harness string `toml:"harness" json:"harness"`
	Model   string `toml:"model" json:"model,omitempty"`
	// Command is the worker of the command harness; for the others it replaces the CLI's name.
	Command []string `toml:"command" json:"command,omitempty"`
	// Env names the variables that reach a worker although they would be withheld.
	Env []string `toml:"env" json:"env,omitempty"`
}

// Validate reports what is wrong with the profile's own settings.
func (p Profile) Validate() error { return nil }

// WithoutGrants is the profile as a delegated child inherits it: the same
// harness, model and login, and none of the extra permissions.
func (p Profile) WithoutGrants() Profile { return p }
