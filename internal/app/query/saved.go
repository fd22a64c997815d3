package query

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/workspace/config"
)

// Earlier returns the profile that the choice stands for, if the question has been put to it before.
func (q Question) Earlier(ctx context.Context, c Choice) *Profile {
	p, err := q.Choose(ctx, c)
	// What cannot be chosen has answered nothing.
	if err != nil || !q.wasPutTo(p) {
		return nil
	}
	return &p
}

// TOML is the profile as a table that can be appended to drover.toml.
func (p Profile) TOML() (string, error) {
	text, err := toml.Marshal(struct {
		Profiles map[string]model.ProfileSettings `toml:"profiles"`
	}{map[string]model.ProfileSettings{p.Name: p.Settings}})
	if err != nil {
		return "", fmt.Errorf("encode the profile: %w", err)
	}
	// A file may name this parent table only once.
	return strings.TrimPrefix(string(text), "[profiles]\n"), nil
}

// In names the profile of a workspace whose answers are p's, the default one if possible, or else is empty.
// Only under such a profile can a saved question reuse the query's answers.
func (p Profile) In(settings config.Config) string {
	if p.borrowed {
		return p.Name
	}
	for _, name := range append([]string{settings.DefaultProfile}, slices.Sorted(maps.Keys(settings.Profiles))...) {
		candidate, found := settings.Profiles[name]
		if found && reflect.DeepEqual(candidate.ForAnswers(), p.Settings.ForAnswers()) {
			return name
		}
	}
	return ""
}
