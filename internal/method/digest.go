package method

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/config"
)

// Digests are kept in users' results for ever, and one that changes makes them
// pay for those results again. Nothing here may change for existing input.

// digest is the SHA-256 of these lines, with the files in the order of their paths' bytes:
//
//	drover method 1
//	settings JSON
//	agents JSON
//	MODE SHA-256-OF-CONTENT PATH NUL
func (p *plan) digest(files manifest) string {
	own := p.Own
	own.Context, own.Results, own.Include = nil, "", asSet(own.Include)
	agents := map[string]json.RawMessage{}
	for name, agent := range p.Agents {
		set := p.config.Agents[name]
		set.Delegates = asSet(set.Delegates)
		if agent.Profile != nil {
			set.Profile = agent.Profile.Digest
		}
		agents[name] = canonical(set)
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "drover method 1\nsettings %s\nagents %s\n", canonical(own), canonical(agents))
	for _, file := range files {
		if p.roles[file.Path] == content {
			fmt.Fprintf(hash, "%s %s %s\x00\n", file.Mode, file.SHA256, file.Path)
		}
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

func profileDigest(profile config.Profile) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "drover profile 1\n%s\n", canonical(profile))))
}

// canonical is the JSON of some settings with the keys sorted, so that the
// order of a struct's fields is no part of a digest.
func canonical(settings any) json.RawMessage {
	var fields map[string]json.RawMessage
	data, err := json.Marshal(settings)
	if err == nil {
		err = json.Unmarshal(data, &fields)
	}
	if err == nil {
		data, err = json.Marshal(fields)
	}
	if err != nil {
		panic(fmt.Sprintf("%T is not a JSON object: %v", settings, err))
	}
	return data
}

func asSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
