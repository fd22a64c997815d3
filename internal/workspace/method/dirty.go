package method

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/config"
)

// commitOrTry is the advice for uncommitted changes. A session has no trial.
func (in intake) commitOrTry() string {
	if in.Agent != "" {
		return "commit first"
	}
	return "commit first, or run the method as it stands with `drover try`"
}

// dirtyPaths lists the paths that differ from HEAD. Git skips the folders of
// results, which can be large, unless they hold one of the needed paths.
func (in intake) dirtyPaths(ctx context.Context, results, needed []string) (dirty []git.DirtyPath, err error) {
	skip := slices.DeleteFunc(slices.Clone(results), func(folder string) bool {
		return slices.ContainsFunc(needed, func(name string) bool { return config.Within(name, folder) })
	})
	var unwatched []string
	var group errgroup.Group
	group.Go(func() (err error) {
		dirty, err = in.repo.DirtyPaths(ctx, skip)
		return err
	})
	group.Go(func() (err error) {
		unwatched, err = in.repo.UnwatchedEdits(ctx)
		return err
	})
	if err := group.Wait(); err != nil {
		return nil, fmt.Errorf("look for uncommitted changes: %w", err)
	}
	for _, name := range unwatched {
		dirty = append(dirty, git.DirtyPath{Path: name, Unstaged: true})
	}
	return dirty, nil
}

// checkWorkingCopy refuses if the operator sees another method or other startup
// files than the commit has. It returns the dirty paths that do not matter.
func (in intake) checkWorkingCopy(ctx context.Context, p *plan, commit string) (excluded []string, err error) {
	working, configErr := in.ws.Config()
	results := slices.Concat(p.results, resultFolders(working))
	dirty, err := in.dirtyPaths(ctx, results, p.Own.Include)
	if err != nil {
		return nil, err
	}
	var startup, edited []string
	for _, d := range dirty {
		// Against another commit than HEAD, what is staged is judged below.
		if in.Revision == "" || d.Unstaged || !d.Staged {
			if found := in.startupAt(d, results); len(found) > 0 {
				startup = append(startup, found...)
				continue
			}
		}
		switch {
		case d.Ignored:
		case in.Revision == "" && (p.roleOf(d.Path) == content || p.isProgram(d.Path)):
			edited = append(edited, d.Path)
		case !within(d.Path, results):
			excluded = append(excluded, d.Path)
		}
	}
	var errs []error
	switch {
	case in.Revision != "":
		staged, err := in.repo.StagedAgainst(ctx, commit, results)
		if err != nil {
			return nil, fmt.Errorf("compare the staged files with commit %.12s: %w", commit, err)
		}
		startup = append(startup, slices.DeleteFunc(staged, func(name string) bool { return !isStartup(name) })...)
	case configErr != nil:
		errs = append(errs, configErr)
	case !p.hasSettingsOf(working, in.Selection):
		errs = append(errs, fmt.Errorf("%s has uncommitted changes to the settings in use: %s",
			config.FileName, in.commitOrTry()))
	}
	if len(edited) > 0 {
		errs = append(errs, fmt.Errorf("the method has uncommitted changes in %s: %s",
			some(asSet(edited)), in.commitOrTry()))
	}
	if len(startup) > 0 {
		errs = append(errs, in.startupDiffers(commit[:12], startup))
	}
	return excluded, errors.Join(errs...)
}

// hasSettingsOf reports whether c gives the selection the same settings as the plan has.
func (p *plan) hasSettingsOf(c config.Config, s Selection) bool {
	chosen, err := p.choose(c, s)
	return err == nil && bytes.Equal(canonical(chosen), canonical(p.settings))
}

// startupDiffers is the refusal of startup files that are not as the commit has them.
func (in intake) startupDiffers(commit string, names []string) error {
	next := "commit them (an ignored one with `git add -f`), restore them or move them out of the workspace"
	if in.Revision != "" {
		restore := "git restore --staged --worktree --source " + commit + " FILE"
		next = "restore them with `" + restore + "`, or move them out of the workspace"
	}
	return fmt.Errorf("startup files differ from commit %s: %s; agents load these, so %s",
		commit, some(asSet(names)), next)
}

// startupAt lists the startup files at or under a dirty path.
func (in intake) startupAt(d git.DirtyPath, results []string) []string {
	name, isDir := strings.CutSuffix(d.Path, "/")
	if d.Untracked || d.Ignored {
		return findStartup(in.ws.Root, name, isDir, func(name string) bool {
			return within(name, results) || (d.Ignored && path.Base(name) == "settings.local.json")
		})
	}
	if isStartup(name) && !within(name, results) {
		return []string{name}
	}
	return nil
}

// explain adds to a plan's failure that drover reads the commit, if uncommitted changes may already fix it.
func (in intake) explain(ctx context.Context, p *plan, failure error) error {
	if in.Revision != "" {
		return fmt.Errorf("at revision %s: %w", in.Revision, failure)
	}
	dirty, err := in.dirtyPaths(ctx, p.results, nil)
	if err != nil {
		return failure
	}
	var related []string
	for _, d := range dirty {
		unknownMethod := p.Name == "" && in.Agent == "" && config.Within(d.Path, path.Join(config.MethodsFolder, in.Method))
		if d.Path == config.FileName || (!d.Ignored && (unknownMethod || p.roleOf(d.Path) > 0)) {
			related = append(related, d.Path)
		}
	}
	if len(related) == 0 {
		return failure
	}
	return fmt.Errorf("%w\ndrover reads the last commit, and there are uncommitted changes in %s: %s",
		failure, some(asSet(related)), in.commitOrTry())
}
