package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/drover-cli/drover/internal/sys/durable"
)

// binding records which state folder a workspace has. Each of the two keeps a copy: the
// one in the Git folder travels with a workspace that is moved, and the one in
// the state folder turns away another workspace that takes the old path.
type binding struct {
	Folder    string `json:"folder"`
	Workspace string `json:"workspace"`
}

const (
	bindingInGit   = "drover-state.json"
	bindingInState = "workspace.json"
)

// allows reports whether the workspace at root may use the bound folder: the binding
// names that workspace, or a place where there is nothing any more.
func (b binding) allows(root string) bool { return b.Workspace == root || !durable.Exists(b.Workspace) }

// For names the state folder of the workspace at root. A workspace that was
// moved keeps its folder, and a copy of one gets its own. It creates nothing.
func For(root, gitDir string) (Dir, error) {
	base, err := Root()
	if err != nil {
		return "", err
	}
	inside, err := filepath.Rel(root, base)
	if err == nil && filepath.IsLocal(inside) {
		return "", fmt.Errorf("the state folder %s is inside the workspace, "+
			"where agents would load the workspace's instructions and hooks; "+
			"set DROVER_STATE to a folder outside it", base)
	}
	folder := folderName(root)
	own, found, _ := durable.ReadJSON[binding](filepath.Join(gitDir, bindingInGit))
	if found && own.allows(root) && filepath.IsLocal(own.Folder) {
		folder = own.Folder
	}
	for {
		dir := Dir(filepath.Join(base, "workspaces", folder))
		owner, found, _ := durable.ReadJSON[binding](dir.Path(bindingInState))
		if !found || owner.allows(root) {
			return dir, nil
		}
		slog.Debug("the state folder belongs to another workspace", "folder", dir, "owner", owner.Workspace)
		folder = folderName(folder + root)
	}
}

func folderName(seed string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(seed))) }

// Tie binds an existing folder to the workspace at root, as For named it.
func (d Dir) Tie(root, gitDir string) error {
	want := binding{Folder: filepath.Base(string(d)), Workspace: root}
	var errs []error
	for _, path := range []string{filepath.Join(gitDir, bindingInGit), d.Path(bindingInState)} {
		have, _, _ := durable.ReadJSON[binding](path)
		if have != want {
			errs = append(errs, durable.WriteJSON(path, want))
		}
	}
	return errors.Join(errs...)
}
