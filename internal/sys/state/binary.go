package state

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/crash"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
)

// binaryNameLength is how much of its digest names a pinned binary's folder.
const binaryNameLength = 16

// copyChunk is how much of a program is written at once. Linux caches a file in pieces as large as
// its writes, and a program that is cached in large pieces starts faster. Still larger ones gain
// little, and are slow to allocate in a virtual machine.
const copyChunk = 256 << 10

// Binaries holds the pinned copies of drover, which all workspaces share.
func (d Dir) Binaries() string { return filepath.Join(d.Root(), "bin") }

// PinSelf is Pin for the running program.
func (d Dir) PinSelf() (model.Binary, error) {
	self, err := host.Executable()
	if err != nil {
		return model.Binary{}, err
	}
	return d.Pin(self)
}

// Pin returns the private copy of a drover program, making it if need be.
func (d Dir) Pin(program string) (model.Binary, error) {
	memo, err := d.memo(program)
	if err != nil {
		return model.Binary{}, err
	}
	if pinned, found := readMemo(memo); found {
		return pinned, nil
	}
	sum, err := durable.Digest(program)
	if err != nil {
		return model.Binary{}, fmt.Errorf("pin the drover binary: %w", err)
	}
	pinned := model.Binary{Digest: sum}
	// The name is drover because this folder leads every worker's PATH.
	pinned.Path = filepath.Join(d.Binaries(), pinned.Digest[:binaryNameLength], "drover")
	if verify(pinned, pinned.Path) != nil {
		slog.Debug("pinning the drover binary", "path", pinned.Path)
		if err := copyProgram(program, pinned.Path); err != nil {
			return model.Binary{}, fmt.Errorf("pin the drover binary: %w", err)
		}
	}
	pinned.Stamp, err = stamp(pinned.Path)
	if err != nil {
		return model.Binary{}, err
	}
	return pinned, durable.WriteJSON(memo, pinned)
}

// memo is the file that remembers a program's copy, for as long as the program is unchanged.
func (d Dir) memo(program string) (string, error) {
	origin, err := stamp(program)
	return filepath.Join(d.Binaries(), origin+".json"), err
}

// readMemo returns the copy that a memo names, if that copy is still sound.
func readMemo(memo string) (model.Binary, bool) {
	pinned, found, _ := durable.ReadJSON[model.Binary](memo)
	return pinned, found && VerifyBinary(pinned) == nil
}

// IsSelf reports whether b is known to be a sound copy of the running program.
// It writes nothing, so it is false for a program that has never been pinned.
func (d Dir) IsSelf(b model.Binary) bool {
	self, err := host.Executable()
	if err != nil {
		return false
	}
	memo, err := d.memo(self)
	if err != nil {
		return false
	}
	pinned, found := readMemo(memo)
	return found && pinned.Digest == b.Digest && pinned.Path == b.Path
}

// VerifyBinary checks that the copy is still the recorded code.
func VerifyBinary(b model.Binary) error { return verify(b, b.Path) }

// VerifySelf checks that the running program is the recorded code.
func VerifySelf(b model.Binary) error {
	self, err := host.Executable()
	if err != nil {
		return err
	}
	return verify(b, self)
}

func verify(b model.Binary, path string) error {
	current, err := stamp(path)
	if err != nil {
		return err
	}
	if current == b.Stamp {
		return nil
	}
	sum, err := durable.Digest(path)
	if err != nil {
		return err
	}
	if sum != b.Digest {
		return fmt.Errorf("%s is not the drover binary that was recorded", b.Path)
	}
	return nil
}

// stamp changes whenever the file does, and is much cheaper than its digest.
func stamp(path string) (string, error) {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return "", &os.PathError{Op: "stat", Path: path, Err: err}
	}
	return fmt.Sprintf("%x-%x-%x-%x", stat.Dev, stat.Ino, stat.Size, stat.Ctim.Nano()), nil
}

func copyProgram(from, to string) error {
	if err := durable.MkdirAll(filepath.Dir(to)); err != nil {
		return err
	}
	original, err := os.Open(from)
	if err != nil {
		return fmt.Errorf("read the original: %w", err)
	}
	defer original.Close()
	// A child forked while the copy is open for writing would make it "busy" to exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	options := []renameio.Option{renameio.WithTempDir(filepath.Dir(to)), renameio.WithStaticPermissions(0o700)}
	duplicate, err := renameio.NewPendingFile(to, options...)
	if err != nil {
		return fmt.Errorf("create the copy: %w", err)
	}
	defer func() { _ = duplicate.Cleanup() }()
	// The wrappers keep io from copying in the kernel, which would ignore the buffer.
	writer, reader := struct{ io.Writer }{duplicate}, struct{ io.Reader }{original}
	if _, err := io.CopyBuffer(writer, reader, make([]byte, copyChunk)); err != nil {
		return fmt.Errorf("write the copy: %w", err)
	}
	crash.Point("before pin binary")
	if err := duplicate.CloseAtomicallyReplace(); err != nil {
		return fmt.Errorf("put the copy in place: %w", err)
	}
	crash.Point("after pin binary")
	return durable.Sync(filepath.Dir(to))
}
