package method

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/config"
)

// maxOwnFiles bounds a list that is recorded with every run and answer. A larger folder is digested whole.
const maxOwnFiles = 200

// visible describes the snapshot's files as workers can see them.
func (p *plan) visible(files manifest) (model.MethodFiles, error) {
	seen := model.MethodFiles{Own: map[string]string{}, StartWorkers: p.startsWorkers()}
	folder := folderOf(p.Name) + "/"
	var own, startup, rest manifest
	for _, file := range files {
		name, isOwn := strings.CutPrefix(file.Path, folder)
		switch {
		case p.roles[file.Path] == incidental:
		case isStartup(name) && p.roles[file.Path] == content:
			startup = append(startup, file)
		case path.Ext(name) == ".star" && isOwn:
		case isOwn:
			own = append(own, file)
		default:
			rest = append(rest, file)
		}
	}
	for _, file := range own {
		name := strings.TrimPrefix(file.Path, folder)
		requested := slices.Contains(p.reads, name)
		if requested {
			seen.Requested = append(seen.Requested, name)
		}
		if requested || len(own) <= maxOwnFiles {
			seen.Own[name] = manifest{file}.sum(folder)
		} else {
			rest = append(rest, file)
		}
	}
	seen.Startup = startup.sum(folder)
	seen.Rest = rest.sum(folder)
	if len(seen.Requested) == 0 {
		return seen, nil
	}
	// A worker's script may itself open a file that the workflow reads too.
	scripts, err := p.workerScripts()
	return seen.Given(scripts), err
}

// workerScripts is the text of the pinned files that the profiles' commands and options name.
func (p *plan) workerScripts() (string, error) {
	var entries []git.TreeEntry
	for _, name := range p.workerPaths() {
		if p.roles[name] == 0 {
			continue
		}
		resolved, _, err := p.tree.resolve(name)
		if err != nil {
			return "", err
		}
		if i, isFile := p.tree.search(resolved); isFile {
			entries = append(entries, p.tree.entries[i])
		}
	}
	if len(entries) == 0 {
		return "", nil
	}
	texts, err := p.tree.texts(entries)
	return strings.Join(slices.Collect(maps.Values(texts)), "\n"), err
}

// sum is a digest of the files in which the method's folder has no name.
func (files manifest) sum(folder string) string {
	lines := make([]string, len(files))
	for i, file := range files {
		name, isOwn := strings.CutPrefix(file.Path, folder)
		lines[i] = fmt.Sprintf("%t %s %s %s", isOwn, file.Mode, file.SHA256, name)
	}
	slices.Sort(lines)
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.Join(lines, "\x00"))))
}

// startsWorkers reports whether any worker may be made or configured by pinned files.
func (p *plan) startsWorkers() bool {
	if len(p.Own.Install) > 0 {
		return true
	}
	for _, name := range p.workerPaths() {
		for pinned := range p.roles {
			if config.Within(pinned, name) {
				return true
			}
		}
	}
	return false
}

// workerPaths are the words of the profiles' commands and options, taken as paths in the worktree.
func (p *plan) workerPaths() (names []string) {
	for _, profile := range p.method().Profiles() {
		argv := slices.Concat(profile.Settings.Command, profile.Settings.Args)
		for _, arg := range slices.Concat(argv, worktreePaths(argv)) {
			// An option's value follows its "=".
			names = append(names, path.Clean(arg[strings.LastIndex(arg, "=")+1:]))
		}
	}
	return names
}
