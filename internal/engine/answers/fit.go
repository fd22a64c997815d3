package answers

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drover-cli/drover/internal/engine/looks"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/workspace/config"
)

// View is what a worker could see besides its request.
type View struct {
	// Source is the digest of the frozen source's content.
	Source string            `json:"source"`
	Method model.MethodFiles `json:"method"`
	// Named has digests of the workspace's root files and Starlark files that the worker is told of.
	Named map[string]string `json:"named,omitempty"`
}

// Fits reports whether a worker that was asked the same today would see what this one saw.
// roots hold the files that today describes.
func (e Entry) Fits(ctx context.Context, today View, roots looks.Roots) (bool, error) {
	sameSource := e.View.Source == today.Source
	alike := e.View.Method.LookAlike(today.Method) && maps.Equal(e.View.Named, today.Named)
	switch {
	case !e.Looks.Complete:
		return sameSource && alike, nil
	case today.Method.StartWorkers && !alike:
		// What makes the worker is in no look of its own.
		return false, nil
	}
	identical := e.View.Method.Identical(today.Method)
	// No digest covers the files at the workspace's root or those that a program made, so looks at them always count.
	open := e.Looks
	open.Looks = slices.DeleteFunc(slices.Clone(open.Looks), func(look looks.Look) bool {
		if look.Root == looks.Source {
			return sameSource
		}
		return identical && inRenamedMethod(look.Path, roots.Worktree)
	})
	return open.Holds(ctx, roots)
}

// inRenamedMethod reports whether a path is in the folder of a method that the worktree does not have.
func inRenamedMethod(path, worktree string) bool {
	rest, inMethods := strings.CutPrefix(path, config.MethodsFolder+"/")
	name, _, _ := strings.Cut(rest, "/")
	return inMethods && !durable.Exists(filepath.Join(worktree, config.MethodsFolder, name))
}
