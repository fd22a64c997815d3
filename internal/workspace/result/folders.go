package result

import (
	"maps"
	"path"
	"slices"

	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/workspace/config"
)

// Folders lists those that may hold results at a commit: each under results/, each method's own, and the others given.
func Folders(reader *git.Reader, commit string, settings config.Config, others ...string) ([]string, error) {
	usual, err := reader.Subfolders(objectName(commit, config.DefaultResults))
	if err != nil {
		return nil, err
	}
	folders := map[string]bool{}
	for method := range usual {
		folders[path.Join(config.DefaultResults, method)] = true
	}
	for method := range settings.Methods {
		folders[settings.ResultsOf(method)] = true
	}
	for _, folder := range others {
		folders[folder] = true
	}
	// A results folder inside another, such as results/2027/review, is not itself a result.
	for folder := range maps.Clone(folders) {
		for parent := path.Dir(folder); parent != "."; parent = path.Dir(parent) {
			delete(folders, parent)
		}
	}
	return slices.Sorted(maps.Keys(folders)), nil
}
