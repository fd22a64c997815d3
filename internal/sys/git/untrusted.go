package git

import (
	"context"
	"slices"
	"strings"
)

// These methods look at a checkout that is someone's source. They write
// nothing, and run no program that the checkout's own configuration names.

// Visible is a path in a checkout that is tracked, or untracked and not ignored.
type Visible struct {
	// Path is relative to Dir.
	Path      string
	Untracked bool
	// Unwatched means that git has been told not to look for changes to it.
	Unwatched bool
	// Submodule is the commit that the index records, if this is a submodule.
	Submodule string
}

// VisibleFiles lists what is in or under Dir. A nested repository is one entry.
func (r Repo) VisibleFiles(ctx context.Context) ([]Visible, error) {
	out, err := r.run(ctx, nil, "-c", "core.fsmonitor=false",
		"ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard")
	var files []Visible
	for _, record := range records(out) {
		tag, rest, _ := strings.Cut(record, " ")
		if tag == "?" {
			files = append(files, Visible{Path: strings.TrimSuffix(rest, "/"), Untracked: true})
			continue
		}
		meta, path, _ := strings.Cut(rest, "\t")
		file := Visible{Path: path, Unwatched: tag == "S" || tag == strings.ToLower(tag)}
		if rest, isSubmodule := strings.CutPrefix(meta, ModeSubmodule+" "); isSubmodule {
			file.Submodule, _, _ = strings.Cut(rest, " ")
		}
		files = append(files, file)
	}
	return files, err
}

// DirIgnored reports whether the checkout around Dir ignores it.
func (r Repo) DirIgnored(ctx context.Context) (bool, error) {
	r.Env = append(slices.Clip(r.Env), "GIT_LITERAL_PATHSPECS=0") // check-ignore refuses it
	_, err := r.run(ctx, nil, "-c", "core.fsmonitor=false", "check-ignore", "--quiet", ".")
	if ExitCode(err) == 1 {
		return false, nil
	}
	return err == nil, err
}

// HeadAndEdits gives HEAD's commit ("" before the first) and whether any
// tracked file in or under Dir differs from it. It does not look inside submodules.
// Given globs, it looks only at what they match.
func (r Repo) HeadAndEdits(ctx context.Context, globs ...string) (head string, edited bool, err error) {
	args, err := r.withoutOwnFilters(ctx)
	if err != nil {
		return "", false, err
	}
	r.Env = append(slices.Clip(r.Env), "DROVER_GIT_EMPTY=")
	r, pathspecs := r.matching(globs)
	args = append(args, "-c", "core.fsmonitor=false", "status", "--porcelain=v2", "-z", "--branch",
		"--no-ahead-behind", "--no-renames", "--untracked-files=no", "--ignore-submodules=dirty")
	out, err := r.run(ctx, nil, append(args, pathspecs...)...)
	for _, record := range records(out) {
		if id, found := strings.CutPrefix(record, "# branch.oid "); found && id != "(initial)" {
			head = id
		}
		edited = edited || !strings.HasPrefix(record, "# ")
	}
	return head, edited, err
}

// matching prepares the last arguments of a command that is to see only what some globs match, or with none all of Dir.
func (r Repo) matching(globs []string) (Repo, []string) {
	if len(globs) == 0 {
		return r, []string{"--", "."}
	}
	r.Env = slices.Concat(r.Env, []string{"GIT_LITERAL_PATHSPECS=0"})
	pathspecs := []string{"--"}
	for _, glob := range globs {
		pathspecs = append(pathspecs, ":(glob)"+glob)
	}
	return r, pathspecs
}

// withoutOwnFilters gives the options that blank each filter which the repository itself defines.
func (r Repo) withoutOwnFilters(ctx context.Context) ([]string, error) {
	out, err := r.run(ctx, nil, "config", "-z", "--show-scope", "--name-only", "--list")
	var args []string
	for pair := range slices.Chunk(records(out), 2) {
		if key := pair[len(pair)-1]; (pair[0] == "local" || pair[0] == "worktree") && strings.HasPrefix(key, "filter.") {
			args = append(args, "--config-env="+key+"=DROVER_GIT_EMPTY") // unlike -c, it allows "=" in a name
		}
	}
	return args, err
}

// SubmoduleURLs maps each path in a .gitmodules file to its URL.
func SubmoduleURLs(ctx context.Context, file string) (map[string]string, error) {
	repo := Repo{Env: []string{"GIT_DIR=" + noRepository}, Disposable: true}
	out, err := repo.run(ctx, nil, "config", "-z", "--no-includes", "--file", file, "--list")
	settings, urls := map[string]string{}, map[string]string{}
	for _, record := range records(out) {
		key, value, _ := strings.Cut(record, "\n")
		settings[key] = value
	}
	for key, path := range settings {
		if section, found := strings.CutSuffix(key, ".path"); found {
			urls[path] = settings[section+".url"]
		}
	}
	return urls, err
}
