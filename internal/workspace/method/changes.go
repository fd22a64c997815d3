package method

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace"
)

// Made says which method and profile made an outcome.
type Made struct {
	model.MethodVersion
	Commit, Profile string
}

// Changes names the files and settings in which m differs from the method that
// made an outcome. It is empty only if m accepts the outcome. If this clone lacks
// the older commit, it says no more than the digests do.
func Changes(ctx context.Context, ws workspace.Workspace, m model.Method, made Made) []string {
	if m.Accepts(made.MethodVersion) {
		return nil
	}
	before, beforeErr := planAt(ctx, ws, made.Commit, Selection{Method: m.Name, Profile: made.Profile})
	now, nowErr := planAt(ctx, ws, m.Commit, Selection{Method: m.Name, Profile: m.Profile.Name})
	if beforeErr == nil && nowErr == nil {
		if changes := slices.Concat(changedFiles(before, now), changedSettings(before, now)); len(changes) > 0 {
			return changes
		}
	}
	switch {
	case made.Digest != m.Digest:
		return []string{"the method"}
	case made.ProfileDigest != m.Profile.Digest:
		return []string{"the profile"}
	}
	return []string{"the method's programs"}
}

func planAt(ctx context.Context, ws workspace.Workspace, commit string, s Selection) (*plan, error) {
	t, err := listTree(ctx, offline(ws), commit)
	if err != nil {
		return nil, err
	}
	return makePlan(t, s)
}

func changedFiles(before, now *plan) []string {
	return differingKeys(before.digestedFiles(), now.digestedFiles(), func(a, b git.TreeEntry) bool { return a == b })
}

func (p *plan) digestedFiles() map[string]git.TreeEntry {
	files := map[string]git.TreeEntry{}
	for _, entry := range p.files() {
		if p.roles[entry.Path] == content || p.isProgram(entry.Path) {
			files[entry.Path] = entry
		}
	}
	return files
}

// changedSettings leaves out those that cannot change an answer.
func changedSettings(before, now *plan) []string {
	digestOf := func(profile model.Profile) string { return profileDigest(forAnswers(profile)) }
	changes := changedFields("methods."+now.Name, before.digestedSettings(digestOf), now.digestedSettings(digestOf))
	if before.Profile.Name == now.Profile.Name {
		table := "profiles." + now.Profile.Name
		changes = append(changes, changedFields(table, forAnswers(before.Profile), forAnswers(now.Profile))...)
	} else if digestOf(before.Profile) != digestOf(now.Profile) {
		changes = append(changes, "the profile")
	}
	digested := func(agent model.Agent) []byte {
		if agent.Profile != nil {
			agent.Profile = &model.Profile{Digest: digestOf(*agent.Profile)}
		}
		return canonical(agent)
	}
	sameAgent := func(a, b model.Agent) bool { return bytes.Equal(digested(a), digested(b)) }
	for _, name := range differingKeys(before.Agents, now.Agents, sameAgent) {
		changes = append(changes, "agents."+name)
	}
	return changes
}

// changedFields names the keys of a table of drover.toml whose values differ.
func changedFields(table string, before, now any) []string {
	sameValue := func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }
	keys := differingKeys(fieldsOf(before), fieldsOf(now), sameValue)
	for i, key := range keys {
		keys[i] = table + "." + key
	}
	return keys
}

// differingKeys lists, in order, the keys that only one map has or whose values differ.
func differingKeys[V any](before, now map[string]V, same func(a, b V) bool) []string {
	keys := asSet(slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(now)))
	return slices.DeleteFunc(keys, func(key string) bool {
		a, inBefore := before[key]
		b, inNow := now[key]
		return inBefore && inNow && same(a, b)
	})
}
