package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// keepReason signs the .keep file that hides a pack from gc until a branch reaches its commits.
const keepReason = "held by drover"

// packLimit is well under the 50 packs at which the user's own commands start a full gc.
const packLimit = 32

// installPack moves a pack that git has synced, and hides it from gc. The
// index goes last, since git sees a pack once it has one.
func installPack(from, to, name string) error {
	if err := os.WriteFile(filepath.Join(to, name+".keep"), []byte(keepReason+"\n"), 0o644); err != nil {
		return fmt.Errorf("protect the pack from gc: %w", err)
	}
	for _, suffix := range []string{".pack", ".rev", ".idx"} {
		err := os.Rename(filepath.Join(from, name+suffix), filepath.Join(to, name+suffix))
		if suffix == ".rev" && errors.Is(err, fs.ErrNotExist) {
			continue // older versions of git write none
		}
		if err != nil {
			return fmt.Errorf("move the pack: %w", err)
		}
	}
	return nil
}

// ReleasePacks gives gc the packs that Series.Store kept from it.
func ReleasePacks(commonDir string) error {
	dir := filepath.Join(commonDir, "objects", "pack")
	files, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("list the packs: %w", err)
	}
	var failures []error
	for _, file := range files {
		if strings.HasSuffix(file.Name(), ".keep") && readTrimmed(dir, file.Name()) == keepReason {
			failures = append(failures, os.Remove(filepath.Join(dir, file.Name())))
		}
	}
	return errors.Join(failures...)
}

// MergePacks merges the smallest packs once there are many. It drops no object.
func (r Repo) MergePacks(ctx context.Context, commonDir string) error {
	files, err := os.ReadDir(filepath.Join(commonDir, "objects", "pack"))
	if err != nil {
		return fmt.Errorf("list the packs: %w", err)
	}
	packs, partial := 0, false
	for _, file := range files {
		switch filepath.Ext(file.Name()) {
		case ".pack":
			packs++
		case ".keep":
			packs--
		case ".promisor":
			partial = true
		}
	}
	switch {
	case packs <= packLimit:
	case partial: // git cannot repack a partial clone geometrically
		_, err = r.run(ctx, nil, unattended("-c", "gc.autoDetach=false", "gc", "--auto", "--quiet")...)
	default:
		_, err = r.run(ctx, nil, unattended("repack", "-d", "-l", "-n", "-q", "--geometric=2",
			"--no-write-bitmap-index", "--window=2", "--depth=300", "--threads=1")...)
	}
	return err
}
