package launch

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const maskChunk = 256 << 10

// masker overwrites credentials in place, with as many asterisks, so that it can
// work on a log that is still being appended to. A nil masker does nothing.
type masker struct {
	secrets [][]byte
	longest int
	// done is how far each log has been masked.
	done map[string]int64
}

func newMasker(secrets []string) *masker {
	m := &masker{done: map[string]int64{}}
	for _, secret := range secrets {
		if secret != "" {
			m.secrets = append(m.secrets, []byte(secret))
			m.longest = max(m.longest, len(secret))
		}
	}
	if m.longest == 0 {
		return nil
	}
	return m
}

// logs masks what the launch's logs have gained since the last call.
func (m *masker) logs(l Launch) (err error) {
	if m == nil {
		return nil
	}
	for _, log := range []string{l.Stdout(), l.Stderr()} {
		if m.done[log], err = m.file(log, m.done[log]); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// tree masks every regular file under root.
func (m *masker) tree(root string) error {
	if m == nil {
		return nil
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Chmod(path, 0o700)
		}
		if !entry.Type().IsRegular() {
			return nil
		}
		if err = os.Chmod(path, 0o600); err == nil {
			_, err = m.file(path, 0)
		}
		return err
	})
}

// file masks from offset on, and returns the offset that it reached.
func (m *masker) file(path string, offset int64) (int64, error) {
	if info, err := os.Stat(path); err != nil || info.Size() <= offset {
		return offset, err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return offset, err
	}
	defer file.Close()
	buffer := make([]byte, maskChunk+m.longest)
	for {
		// Chunks overlap, because a secret may straddle two.
		from := max(0, offset-int64(m.longest))
		n, readErr := file.ReadAt(buffer, from)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return offset, readErr
		}
		if m.mask(buffer[:n]) {
			if _, err := file.WriteAt(buffer[:n], from); err != nil {
				return offset, err
			}
		}
		if offset = from + int64(n); readErr != nil {
			return offset, nil
		}
	}
}

func (m *masker) mask(chunk []byte) (changed bool) {
	for _, secret := range m.secrets {
		if bytes.Contains(chunk, secret) {
			copy(chunk, bytes.ReplaceAll(chunk, secret, bytes.Repeat([]byte{'*'}, len(secret))))
			changed = true
		}
	}
	return changed
}
