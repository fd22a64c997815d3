package method

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/config"
)

// A method's digests cover all of its profiles' settings, also those that cannot change an
// answer. This file finds what lets an outcome stay current when only those are edited.

// digestsUnder are the digests that the method would have if each profile had
// the settings that change makes of its own.
func (p *plan) digestsUnder(files manifest, change func(model.Profile) model.ProfileSettings) model.Digests {
	digestOf := func(profile model.Profile) string { return profileDigest(change(profile)) }
	digests := model.Digests{Method: p.digest(files, digestOf)}
	if p.Profile.Name != "" {
		digests.Profile = digestOf(p.Profile)
	}
	return digests
}

func forAnswers(profile model.Profile) model.ProfileSettings { return profile.Settings.ForAnswers() }

// answersDigest covers the method and its profiles as far as they can change an answer.
func (p *plan) answersDigest(files manifest) string {
	bare := p.digestsUnder(files, forAnswers)
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("drover answers 1\n"+bare.Method+"\n"+bare.Profile+"\n")))
}

// alike lists the other digests that an outcome of this very method may have: those without the
// settings that cannot change an answer, and those with the values that earlier settings gave them.
func (p *plan) alike(files manifest, own model.Digests, earlier []config.Config) []model.Digests {
	var found []model.Digests
	add := func(digests model.Digests) {
		if digests != own && !slices.Contains(found, digests) {
			found = append(found, digests)
		}
	}
	add(p.digestsUnder(files, forAnswers))
	for _, c := range earlier {
		add(p.digestsUnder(files, func(profile model.Profile) model.ProfileSettings {
			was, existed := c.Profiles[profile.Name]
			if existed && profileDigest(was.ForAnswers()) == profileDigest(forAnswers(profile)) {
				return was
			}
			return profile.Settings
		}))
	}
	return found
}

// earlierSettings reads each version of drover.toml in the history of the selected commit. That
// serves better than the commit which an outcome names, since a rebase may have dropped that one.
func (in intake) earlierSettings(ctx context.Context, p *plan, commit string) ([]config.Config, error) {
	if !in.History || p.Profile.Name == "" {
		return nil, nil
	}
	if in.Uncommitted {
		commit = "HEAD"
	}
	names, err := in.repo.FileVersions(ctx, commit, config.FileName)
	if err != nil {
		return nil, err
	}
	var versions []config.Config
	err = in.repo.ReadObjects(ctx, names, func(_ int, object git.Object) error {
		if object.Missing {
			return nil
		}
		data, err := io.ReadAll(object.Content)
		if err != nil {
			return fmt.Errorf("read an earlier %s: %w", config.FileName, err)
		}
		// Settings with a mistake have made no outcome.
		if c, err := config.Parse(data); err == nil {
			versions = append(versions, c)
		}
		return nil
	})
	return versions, err
}
