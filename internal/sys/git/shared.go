package git

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/drover-cli/drover/internal/sys/lease"
)

// OwnDir makes and returns drover's folder in a repository's common folder.
func OwnDir(commonDir string) (string, error) {
	dir := filepath.Join(commonDir, "drover")
	if err := mkdirShared(dir); err != nil {
		return "", fmt.Errorf("make drover's folder in the repository: %w", err)
	}
	return dir, nil
}

// Lock takes one of drover's locks on a repository, which all its users share.
func Lock(ctx context.Context, commonDir, name string) (*lease.Lease, error) {
	dir, err := OwnDir(commonDir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, name)
	lock, err := lease.Wait(ctx, path)
	if err != nil {
		return nil, err
	}
	Share(path)
	return lock, nil
}

// Share gives the group and others the rights to a file or folder that they have to the folder around it. So what
// drover makes in a repository serves all whom core.sharedRepository lets in, whatever the umask.
func Share(path string) {
	own, err := os.Stat(path)
	if err != nil {
		return
	}
	around, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return
	}
	rights := around.Mode() & 0o066
	if own.IsDir() {
		rights = around.Mode() & (0o077 | fs.ModeSetgid)
	}
	// In a repository that only its owner writes, a reader could do nothing with a lock but hold it.
	if rights&0o022 != 0 && own.Mode()&rights != rights {
		_ = os.Chmod(path, own.Mode()|rights) // only its owner can, and does at their next use
	}
}

// mkdirShared makes a folder, if need be, in one that exists.
func mkdirShared(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err //nolint:wrapcheck // it names the folder, and the callers say what it is for
	}
	Share(dir)
	return nil
}
