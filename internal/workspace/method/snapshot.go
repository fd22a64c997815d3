package method

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path"
	"path/filepath"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
	"github.com/drover-cli/drover/internal/sys/lease"
)

// A snapshot is STORE/KEY/files, described by STORE/KEY/manifest.json.
const (
	filesFolder  = "files"
	manifestFile = "manifest.json"
)

// manifest lists a snapshot's files in the order of their paths' bytes.
type manifest []pinnedFile

type pinnedFile struct {
	Path string `json:"path"`
	Mode string `json:"mode"`
	// SHA256 is of a file's content, or of the text of a link.
	SHA256 string `json:"sha256"`
}

func readManifest(snapshot string) (manifest, error) {
	files, found, err := durable.ReadJSON[manifest](filepath.Join(filepath.Dir(snapshot), manifestFile))
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fmt.Errorf("the method's snapshot %s is gone: "+
			"typing the original command again restores it, if the method is unchanged", snapshot)
	}
	return files, nil
}

// snapshot finds or makes the plan's snapshot in store. With no store, it only reads the files.
func (p *plan) snapshot(ctx context.Context, store, commonDir string) (string, manifest, error) {
	if store == "" {
		files, err := p.extract(nil, commonDir)
		return "", files, err
	}
	home, err := filepath.Abs(filepath.Join(store, p.key()))
	if err != nil {
		return "", nil, fmt.Errorf("find the methods' snapshots: %w", err)
	}
	if err := durable.MkdirAll(filepath.Dir(home)); err != nil {
		return "", nil, err
	}
	lock, err := lease.Wait(ctx, home+".lock")
	if err != nil {
		return "", nil, err
	}
	defer lock.Release()
	snapshot := filepath.Join(home, filesFolder)
	files, err := readManifest(snapshot)
	if err == nil && files.verify(snapshot, p.method()) == nil {
		return snapshot, files, nil
	}
	slog.Debug("building the method's snapshot", "method", p.Name, "dir", home)
	files, err = p.build(home, commonDir)
	return snapshot, files, err
}

// key names the snapshot by what decides its files, without reading any.
func (p *plan) key() string {
	hash := sha256.New()
	for _, entry := range p.files() {
		fmt.Fprintf(hash, "%s %s %t %s\x00", entry.Mode, entry.OID, p.roles[entry.Path] == incidental, entry.Path)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// build puts a whole snapshot at home, in place of any damaged one.
func (p *plan) build(home, commonDir string) (manifest, error) {
	partial := home + ".partial"
	if err := durable.RemoveAll(partial); err != nil {
		return nil, err
	}
	defer func() { _ = durable.RemoveAll(partial) }()
	if err := os.MkdirAll(filepath.Join(partial, filesFolder), 0o700); err != nil {
		return nil, fmt.Errorf("make the method's snapshot: %w", err)
	}
	root, err := os.OpenRoot(filepath.Join(partial, filesFolder))
	if err != nil {
		return nil, fmt.Errorf("make the method's snapshot: %w", err)
	}
	defer root.Close()
	files, err := p.extract(root, commonDir)
	if err != nil {
		return nil, err
	}
	if err := durable.SyncTree(root.Name()); err != nil {
		return nil, err
	}
	if err := durable.WriteJSON(filepath.Join(partial, manifestFile), files); err != nil {
		return nil, err
	}
	if err := durable.RemoveAll(home); err != nil {
		return nil, err
	}
	return files, durable.Rename(partial, home)
}

// extract streams the pinned files out of git, and into root unless it is nil.
func (p *plan) extract(root *os.Root, commonDir string) (manifest, error) {
	files := manifest{}
	blob := bufio.NewReaderSize(nil, 32<<10)
	err := p.tree.read(p.files(), func(entry git.TreeEntry, object git.Object) error {
		blob.Reset(object.Content)
		head, _ := blob.Peek(maxPointer) // a failure comes again when the content is read
		large := lfsObject(head)
		encrypted := bytes.HasPrefix(head, []byte("\x00GITCRYPT\x00"))
		var data io.Reader = blob
		switch {
		case large == "" && !encrypted:
		case p.roles[entry.Path] == incidental:
			return nil
		case encrypted:
			return fmt.Errorf("%s is committed encrypted by git-crypt, "+
				"and a worktree holds files as committed: keep it out of the method", entry.Path)
		default:
			file, err := os.Open(filepath.Join(commonDir, "lfs", "objects", large[:2], large[2:4], large))
			if err != nil {
				return errLFS(entry.Path)
			}
			defer file.Close()
			data = file
		}
		hash := sha256.New()
		if err := place(root, entry, io.TeeReader(data, hash)); err != nil {
			return fmt.Errorf("pin %s: %w", entry.Path, err)
		}
		sum := hex.EncodeToString(hash.Sum(nil))
		if large != "" && sum != large {
			return errLFS(entry.Path)
		}
		files = append(files, pinnedFile{Path: entry.Path, Mode: entry.Mode, SHA256: sum})
		return nil
	})
	return files, err
}

// place reads data to its end, and makes it the entry in root unless that is nil.
func place(root *os.Root, entry git.TreeEntry, data io.Reader) error {
	if root == nil {
		if _, err := io.Copy(io.Discard, data); err != nil {
			return fmt.Errorf("read its content: %w", err)
		}
		return nil
	}
	if err := root.MkdirAll(path.Dir(entry.Path), 0o755); err != nil {
		return fmt.Errorf("make its folder: %w", err)
	}
	switch entry.Mode {
	case git.ModeSymlink:
		return placeLink(root, entry.Path, data)
	case git.ModeExecutable:
		return placeFile(root, entry.Path, data, 0o755)
	}
	return placeFile(root, entry.Path, data, 0o644)
}

func placeLink(root *os.Root, name string, data io.Reader) error {
	target, err := io.ReadAll(data)
	if err != nil {
		return fmt.Errorf("read the link: %w", err)
	}
	if err := root.Symlink(string(target), name); err != nil {
		return fmt.Errorf("make the link: %w", err)
	}
	return nil
}

func placeFile(root *os.Root, name string, data io.Reader, mode os.FileMode) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("create the file: %w", err)
	}
	if _, err := io.Copy(file, data); err != nil {
		_ = file.Close()
		return fmt.Errorf("copy its content: %w", err)
	}
	if err := file.Close(); err != nil {
		return fmt.Errorf("copy its content: %w", err)
	}
	return nil
}

// maxPointer is the size that every Git LFS pointer is under.
const maxPointer = 1024

// lfsObject is the SHA-256 that a Git LFS pointer stands for, or "" for any other file.
func lfsObject(head []byte) string {
	if len(head) >= maxPointer || !bytes.HasPrefix(head, []byte("version https://git-lfs.github.com/spec/")) {
		return ""
	}
	_, rest, _ := bytes.Cut(head, []byte("\noid sha256:"))
	oid, _, _ := bytes.Cut(rest, []byte("\n"))
	if sum, err := hex.AppendDecode(nil, bytes.TrimSpace(oid)); err == nil && len(sum) == sha256.Size {
		return hex.EncodeToString(sum)
	}
	return ""
}

func errLFS(name string) error {
	return fmt.Errorf("%s is in Git LFS and this clone has no sound copy of it: run `git lfs pull`", name)
}
