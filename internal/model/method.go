package model

import (
	"cmp"
	"maps"
	"slices"
)

// Profile is a profile as it was at intake.
type Profile struct {
	Name string `json:"name"`
	// Digest covers the settings, not the name.
	Digest   string          `json:"digest"`
	Settings ProfileSettings `json:"settings"`
}

// Agent is an agent as it was at intake.
type Agent struct {
	// Instructions is a path in the worktree, or empty.
	Instructions string `json:"instructions,omitempty"`
	// Profile is nil if the agent inherits one.
	Profile   *Profile `json:"profile,omitempty"`
	Delegates []string `json:"delegates,omitempty"`
	// MaxChildren has the default filled in.
	MaxChildren int `json:"max_children"`
}

// Method is everything that intake records about how to analyse a target.
type Method struct {
	Name   string `json:"name"`
	Commit string `json:"commit"`
	// Digest covers the method's content alone: it is the same in any clone and
	// for any commit that has the same bytes.
	Digest string `json:"digest"`
	// Answers covers the method and its profiles, less the settings that cannot change an answer.
	Answers string `json:"answers,omitempty"`
	// Alike are the digests that it has had under other values of those settings. They
	// stand in for Answers in outcomes that an older drover made.
	Alike []Digests `json:"alike,omitempty"`
	// Programs is the digest of the programs that the method runs and that are no
	// part of its content. It is empty if there are none.
	Programs string `json:"programs,omitempty"`
	// AssumedPrograms stands in for it in outcomes that an older drover made; see Assumptions.
	AssumedPrograms string `json:"assumed_programs,omitempty"`
	// Folder and Results are relative to the workspace's root.
	Folder  string   `json:"folder"`
	Results string   `json:"results"`
	Install []string `json:"install,omitempty"`
	// Paths are patterns for the only parts of a source that are seen; none means all of it.
	Paths []string `json:"paths,omitempty"`
	// History says that a source's history is seen too.
	History bool `json:"history,omitempty"`
	// Snapshot is the absolute path of the folder that every worktree is a copy
	// of. It is shared, and never written to. It is empty in a dry run.
	Snapshot string `json:"snapshot"`
	// Profile is zero if the workflow never asks.
	Profile Profile `json:"profile,omitzero"`
	// Roles are the profiles that answer some roles instead of Profile.
	Roles  map[string]Profile `json:"roles,omitempty"`
	Agents map[string]Agent   `json:"agents,omitempty"`
	// Files is what workers can see of the snapshot.
	Files MethodFiles `json:"files,omitzero"`
	// Excluded are the first of the unrelated files that were dirty at intake.
	Excluded []string `json:"excluded,omitempty"`
	// Trial says that Commit is a private commit of the working copy.
	Trial bool `json:"trial,omitempty"`
}

// ProfileFor is the profile that answers a role, unless the ask names an agent that has its own.
func (m Method) ProfileFor(role string) Profile {
	if profile, ok := m.Roles[role]; ok {
		return profile
	}
	return m.Profile
}

// Profiles are the run's profile and those of its roles and agents, each once.
func (m Method) Profiles() []Profile {
	var profiles []Profile
	add := func(p *Profile) {
		if p != nil && p.Name != "" && !slices.ContainsFunc(profiles, func(q Profile) bool { return q.Name == p.Name }) {
			profiles = append(profiles, *p)
		}
	}
	add(&m.Profile)
	for _, role := range slices.Sorted(maps.Keys(m.Roles)) {
		add(new(m.Roles[role]))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Agents)) {
		add(m.Agents[name].Profile)
	}
	return profiles
}

// Digests are those of a method and of its run's profile.
type Digests struct {
	Method  string `json:"method"`
	Profile string `json:"profile,omitempty"`
}

// MethodVersion is what of a method decides whether an outcome is current.
type MethodVersion struct {
	Digest        string
	ProfileDigest string
	// Answers is empty if an older drover did not record it.
	Answers string
	// Programs is empty if there were none, or if an older drover did not record them.
	Programs string
}

// Digests cover every setting, also those that cannot change an answer.
func (v MethodVersion) Digests() Digests { return Digests{Method: v.Digest, Profile: v.ProfileDigest} }

// Version is what the outcomes of m's runs record of it.
func (m Method) Version() MethodVersion {
	return MethodVersion{Digest: m.Digest, ProfileDigest: m.Profile.Digest, Answers: m.Answers, Programs: m.Programs}
}

// Accepts reports whether an outcome of version v is as good as one of m.
func (m Method) Accepts(v MethodVersion) bool {
	if cmp.Or(v.Programs, m.AssumedPrograms) != m.Programs {
		return false
	}
	sameAnswers := v.Answers != "" && v.Answers == m.Answers
	return sameAnswers || v.Digests() == m.Version().Digests() || slices.Contains(m.Alike, v.Digests())
}
