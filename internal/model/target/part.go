package target

import (
	"slices"
	"strings"
)

// subdirMark parts a repository from a folder of it in an identity. No cleaned path has it.
const subdirMark = "//"

// Part is one folder of a repository, with the files at the root and what the folder shares with others.
// The zero Part is the whole repository. Its paths are clean, and start at the root.
type Part struct {
	Subdir string `json:"subdir,omitempty"`
	// Shared are more folders or files, in order.
	Shared []string `json:"shared,omitempty"`
}

// IdentityIn is the identity of the part of a repository.
func (p Part) IdentityIn(repository string) string {
	if p.Subdir == "" {
		return repository
	}
	return repository + subdirMark + p.Subdir
}

// RepositoryOf undoes IdentityIn.
func (p Part) RepositoryOf(identity string) string {
	return strings.TrimSuffix(identity, p.IdentityIn(""))
}

// Named lists the folder and what it shares.
func (p Part) Named() []string { return append([]string{p.Subdir}, p.Shared...) }

// Holds reports whether a file is in the part.
func (p Part) Holds(file string) bool { return !strings.Contains(file, "/") || p.Covers(file) }

// Covers reports whether a folder is in the part with all that it holds.
func (p Part) Covers(folder string) bool {
	return p.Subdir == "" || slices.ContainsFunc(p.Named(), func(named string) bool { return isAtOrBelow(folder, named) })
}

// Enters reports whether a folder may hold anything of the part.
func (p Part) Enters(folder string) bool {
	isInside := func(named string) bool { return isAtOrBelow(named, folder) }
	return p.Covers(folder) || slices.ContainsFunc(p.Named(), isInside)
}

func isAtOrBelow(name, folder string) bool {
	rest, found := strings.CutPrefix(name, folder)
	return found && (rest == "" || rest[0] == '/')
}
