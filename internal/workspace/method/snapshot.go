package method

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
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
	if err == nil && !found {
		err = fmt.Errorf("the method's snapshot %s is gone: typing the original command again restores it, if the method is unchanged", snapshot)
	}
	return files, err
}

// snapshot finds or makes the plan's snapshot in store. With no store, it only reads the files.
func (p *plan) snapshot(ctx context.Context, store, commonDir string) (string, manifest, error) {
	if store == "" {
		files, err := p.extract(nil, commonDir)
		return "", files, err
	}
	home, err := filepath.Abs(filepath.Join(store, p.key()))
	if err != nil {
		return "", nil, err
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
	if err != nil || files.verify(snapshot, p.method()) != nil {
		files, err = p.build(home, commonDir)
	}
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
		return nil, err
	}
	root, err := os.OpenRoot(filepath.Join(partial, filesFolder))
	if err != nil {
		return nil, err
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
		large, encrypted := lfsObject(head), bytes.HasPrefix(head, []byte("\x00GITCRYPT\x00"))
		var data io.Reader = blob
		switch {
		case large == "" && !encrypted:
		case p.roles[entry.Path] == incidental:
			return nil
		case encrypted:
			return fmt.Errorf("%s is committed encrypted by git-crypt, and a worktree holds files as committed: keep it out of the method", entry.Path)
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
			return err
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
		_, err := io.Copy(io.Discard, data)
		return err
	}
	if err := root.MkdirAll(path.Dir(entry.Path), 0o755); err != nil {
		return err
	}
	if entry.Mode == git.ModeSymlink {
		target, err := io.ReadAll(data)
		if err != nil {
			return err
		}
		return root.Symlink(string(target), entry.Path)
	}
	mode := os.FileMode(0o644)
	if entry.Mode == git.ModeExecutable {
		mode = 0o755
	}
	file, err := root.OpenFile(entry.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, data)
	return errors.Join(err, file.Close())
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
