package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/drover-cli/drover/internal/sys/durable"
)

// tie binds a workspace to its state folder. Each of the two keeps a copy: the
// one in the Git folder travels with a workspace that is moved, and the one in
// the state folder turns away another workspace that takes the old path.
type tie struct {
	Folder    string `json:"folder"`
	Workspace string `json:"workspace"`
}

const (
	tieInGit   = "drover-state.json"
	tieInState = "workspace.json"
)

// free reports whether the tie leaves its folder to the workspace at root: it
// names that one, or a place where there is nothing any more.
func (t tie) free(root string) bool { return t.Workspace == root || !durable.Exists(t.Workspace) }

// For names the state folder of the workspace at root. A workspace that was
// moved keeps its folder, and a copy of one gets its own. It creates nothing.
func For(root, gitDir string) (Dir, error) {
	base, err := Root()
	if err != nil {
		return "", err
	}
	if inside, err := filepath.Rel(root, base); err == nil && filepath.IsLocal(inside) {
		return "", fmt.Errorf("the state folder %s is inside the workspace, where agents would load the workspace's instructions and hooks; set DROVER_STATE to a folder outside it", base)
	}
	name := func(seed string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(seed))) }
	folder := name(root)
	if own, found, _ := durable.ReadJSON[tie](filepath.Join(gitDir, tieInGit)); found && own.free(root) && filepath.IsLocal(own.Folder) {
		folder = own.Folder
	}
	for ; ; folder = name(folder + root) {
		dir := Dir(filepath.Join(base, "workspaces", folder))
		if owner, found, _ := durable.ReadJSON[tie](dir.Path(tieInState)); !found || owner.free(root) {
			return dir, nil
		}
	}
}

// Tie binds an existing folder to the workspace at root, as For named it.
func (d Dir) Tie(root, gitDir string) (err error) {
	want := tie{Folder: filepath.Base(string(d)), Workspace: root}
	for _, path := range []string{filepath.Join(gitDir, tieInGit), d.Path(tieInState)} {
		if have, _, _ := durable.ReadJSON[tie](path); have != want {
			err = errors.Join(err, durable.WriteJSON(path, want))
		}
	}
	return err
}
