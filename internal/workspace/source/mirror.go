package source

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/sys/lease"
	"github.com/drover-cli/drover/internal/sys/state"
)

// A mirror is one fetched commit of a repository, kept in the state folder so that its parts share the fetch.
// It serves only those whom the server has just told of its refs, so it grants nobody access.

const (
	// maxMirrors and mirrorLife bound those that are kept, by their last use.
	maxMirrors = 16
	mirrorLife = 12 * time.Hour
	// mirrorRepository is the repository in a mirror's folder. It appears whole or not at all.
	mirrorRepository = "whole.git"
)

// mirrors is the folder of them all.
type mirrors string

func mirrorsIn(stateRoot string) mirrors { return mirrors(filepath.Join(stateRoot, "mirrors")) }

// lock is shared by the mirrors whose names start alike, so that no lock's file need ever be removed.
func (m mirrors) lock(name string) string {
	return filepath.Join(string(m), fmt.Sprintf("%.2s.lock", name))
}

// mirror returns a repository that holds the commit, and fetches it unless another part has.
// Nobody else uses or removes it until release is called.
func (r *remote) mirror(ctx context.Context, commit string) (_ repository, release func(), _ error) {
	root, err := state.Root()
	if err != nil {
		return repository{}, nil, err
	}
	all := mirrorsIn(root)
	// It is not synced, and so is trusted only for the boot that wrote it.
	name := fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendln(nil, r.url, commit, r.historyFor != "", host.Boot())))
	if err := durable.MkdirAll(string(all)); err != nil {
		return repository{}, nil, err
	}
	held, err := lease.Wait(ctx, all.lock(name))
	if err != nil {
		return repository{}, nil, err
	}
	dir := filepath.Join(string(all), name)
	repo := repository{gitDir: filepath.Join(dir, mirrorRepository)}
	if !durable.Exists(repo.gitDir) {
		all.prune(maxMirrors - 1)
		err = r.fetchWhole(ctx, commit, repo.gitDir)
	}
	if err != nil {
		_ = durable.RemoveAll(dir) // or a later pruning does
		held.Release()
		return repository{}, nil, err
	}
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // at worst it is fetched again
	return repo, held.Release, nil
}

// fetchWhole fetches a commit beside gitDir, and then moves it there.
func (r *remote) fetchWhole(ctx context.Context, commit, gitDir string) error {
	staging, err := stage(gitDir)
	if err != nil {
		return err
	}
	err = r.call(ctx, func(server git.Remote) error {
		_, err := transfer(ctx, server, commit, staging)
		return err
	})
	if err != nil {
		return err
	}
	if err := os.Rename(staging, gitDir); err != nil {
		return fmt.Errorf("keep the fetched commit: %w", err)
	}
	return nil
}

// RemoveMirrors removes the mirrors under a state root that nobody is reading.
func RemoveMirrors(stateRoot string) { mirrorsIn(stateRoot).prune(0) }

// prune keeps the last used. One that cannot be removed costs only space, so nothing here is an error.
func (m mirrors) prune(keep int) {
	entries, _ := os.ReadDir(string(m))
	var folders []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() {
			folders = append(folders, info)
		}
	}
	slices.SortFunc(folders, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for i, folder := range folders {
		if i >= keep || time.Since(folder.ModTime()) > mirrorLife {
			m.remove(folder.Name())
		}
	}
}

func (m mirrors) remove(name string) {
	held, err := lease.Try(m.lock(name))
	if err != nil {
		return
	}
	defer held.Release()
	// The repository goes in one step, or what a kill leaves of it would pass for all.
	repo := filepath.Join(string(m), name, mirrorRepository)
	if !durable.Exists(repo) || os.Rename(repo, repo+".discarded") == nil {
		_ = durable.RemoveAll(filepath.Dir(repo))
	}
}
