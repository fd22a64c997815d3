package browse

import (
	"os"
	"slices"
	"strings"
)

// maxMap bounds the map's bytes.
const maxMap = 600

// landmarks are the files at the root that tell what a project is, in lower case.
var landmarks = []string{
	"build.gradle", "build.gradle.kts", "cargo.toml", "cmakelists.txt", "composer.json", "dockerfile", "gemfile",
	"go.mod", "makefile", "mix.exs", "package.json", "package.swift", "pom.xml", "pyproject.toml", "readme",
	"readme.md", "readme.rst", "readme.txt", "requirements.txt", "setup.py",
}

// showMap names the root's landmarks and folders, or nothing. Every worker sees it, so whatever changes it costs
// every stored answer. It therefore leaves out what most commits change: other files, and all that lies deeper.
func showMap(root *os.Root) (Page, error) {
	all, err := entries(root, ".")
	if err != nil {
		return Page{}, err
	}
	var files, folders []string
	for _, found := range all {
		switch {
		case found.kind.IsDir():
			folders = append(folders, found.label(found.name))
		case slices.Contains(landmarks, strings.ToLower(found.name)):
			files = append(files, found.name)
		}
	}
	names := slices.Concat(files, folders)
	size := 0
	for i, name := range names {
		size += len(name) + len(", ")
		if size > maxMap {
			names = append(names[:i], "...")
			break
		}
	}
	return Page{Text: strings.Join(names, ", ")}, nil
}
