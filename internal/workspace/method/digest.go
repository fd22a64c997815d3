package method

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/config"
)

// Digests are kept in users' results for ever, and one that changes makes them
// pay for those results again. Nothing here may change for existing input.

// digest is the SHA-256 of these lines, with the files in the order of their paths' bytes:
//
//	drover method 1
//	settings JSON
//	agents JSON
//	MODE SHA-256-OF-CONTENT PATH NUL
//
// A profile of a role or an agent is spelt as digestOf gives it.
func (p *plan) digest(files manifest, digestOf func(model.Profile) string) string {
	agents := map[string]json.RawMessage{}
	for name, agent := range p.Agents {
		set := p.config.Agents[name]
		set.Delegates = asSet(set.Delegates)
		if agent.Profile != nil {
			set.Profile = digestOf(*agent.Profile)
		}
		agents[name] = canonical(set)
	}
	hash := sha256.New()
	own := canonical(p.digestedSettings(digestOf))
	fmt.Fprintf(hash, "drover method 1\nsettings %s\nagents %s\n", own, canonical(agents))
	for _, file := range files {
		if p.roles[file.Path] == content {
			fmt.Fprintf(hash, "%s %s %s\x00\n", file.Mode, file.SHA256, file.Path)
		}
	}
	return fmt.Sprintf("sha256:%x", hash.Sum(nil))
}

// digestedSettings are those of the method's own settings that can change an answer.
func (p *plan) digestedSettings(digestOf func(model.Profile) string) config.Method {
	own := p.Own
	own.Context = nil
	own.Results = ""
	own.Include = asSet(own.Include)
	own.Paths = asSet(own.Paths)
	own.Roles = map[string]string{}
	for role, profile := range p.Roles {
		own.Roles[role] = digestOf(profile)
	}
	return own
}

func wholeDigest(profile model.Profile) string { return profile.Digest }

// programsDigest is the SHA-256 of the line "drover programs 1" and a line as above
// for each of the programs' files. It is empty if there are none.
func (p *plan) programsDigest(files manifest) string {
	var lines []byte
	for _, file := range files {
		if p.isProgram(file.Path) {
			lines = fmt.Appendf(lines, "%s %s %s\x00\n", file.Mode, file.SHA256, file.Path)
		}
	}
	if lines == nil {
		return ""
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256(append([]byte("drover programs 1\n"), lines...)))
}

func profileDigest(profile model.ProfileSettings) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(fmt.Appendf(nil, "drover profile 1\n%s\n", canonical(profile))))
}

// canonical is the JSON of some settings with the keys sorted, so that the
// order of a struct's fields is no part of a digest.
func canonical(settings any) json.RawMessage {
	data, err := json.Marshal(fieldsOf(settings))
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", settings, err))
	}
	return data
}

// fieldsOf is the JSON of each of some settings.
func fieldsOf(settings any) map[string]json.RawMessage {
	data, err := json.Marshal(settings)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", settings, err))
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		panic(fmt.Sprintf("%T is not a JSON object: %v", settings, err))
	}
	return fields
}

func asSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
