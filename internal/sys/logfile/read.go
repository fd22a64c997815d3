// Package logfile bounds a log that another process appends to, and reads it.
//
// The writer has the file itself and no pipe, so that it depends on nobody. The
// middle of a long log is therefore cut by punching holes: no offset moves, no
// room is needed, and a kill at any moment leaves a sound log. Readers see a
// marker for each hole, and Compact writes those out once the writer has gone.
package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// Head and Tail are how much of a log's start and end is always kept.
const (
	Head = 16 << 20
	Tail = 16 << 20
)

// dataFrom is the first offset from offset on that lies in no hole, or else end.
func dataFrom(file *os.File, offset, end int64) int64 {
	data, err := file.Seek(offset, unix.SEEK_DATA)
	switch {
	case errors.Is(err, unix.ENXIO):
		return end
	case err != nil:
		return offset // the file system knows no holes
	}
	return min(data, end)
}

// holeFrom is the first offset from offset on that lies in a hole, or else end.
func holeFrom(file *os.File, offset, end int64) int64 {
	hole, err := file.Seek(offset, unix.SEEK_HOLE)
	if err != nil {
		return end
	}
	return min(hole, end)
}

// Extents yields the start and end of each part of a range that has not been cut.
func Extents(file *os.File, from, to int64) iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) {
		for start := dataFrom(file, from, to); start < to; {
			// Another process may have cut at start meanwhile.
			end := max(holeFrom(file, start, to), start+1)
			if !yield(start, end) {
				return
			}
			start = dataFrom(file, end, to)
		}
	}
}

// Reader reads a range of a log, with a marker on a line of its own for each cut.
type Reader struct {
	file        *os.File
	offset, end int64
	// head is where cuts can begin. A hole before it stands for zeros that were written.
	head   int64
	marker []byte
}

// NewReader reads file from one offset up to another.
func NewReader(file *os.File, from, to int64) *Reader {
	return &Reader{file: file, offset: from, end: to, head: Head}
}

func (r *Reader) Read(p []byte) (int, error) {
	if len(r.marker) > 0 {
		n := copy(p, r.marker)
		r.marker = r.marker[n:]
		return n, nil
	}
	if r.offset >= r.end {
		return 0, io.EOF
	}
	n, err := r.file.ReadAt(p[:min(int64(len(p)), r.end-r.offset)], r.offset)
	if n == 0 {
		if errors.Is(err, io.EOF) {
			return 0, io.EOF
		}
		if err != nil {
			return 0, fmt.Errorf("read a log: %w", err)
		}
		return 0, nil
	}
	// A hole reads as zeros. Asking afterwards also finds one that was made meanwhile.
	reached := r.offset + int64(n)
	if reached > r.head && bytes.IndexByte(p[:n], 0) >= 0 {
		reached = holeFrom(r.file, max(r.offset, r.head), reached)
	}
	if reached == r.offset {
		next := max(dataFrom(r.file, r.offset, r.end), r.offset+1)
		r.marker = fmt.Appendf(nil, "\n[drover: %d bytes of this log are cut here]\n", next-r.offset)
		r.offset = next
		return r.Read(p)
	}
	n = int(reached - r.offset)
	r.offset = reached
	return n, nil
}

// Compact replaces a log that has been cut after head with a plain file that has
// the markers. Nobody may write to it any more. After an error it is as it was.
func Compact(path string, head int64) error {
	info, err := os.Stat(path)
	if err != nil {
		return fmt.Errorf("compact a log: %w", err)
	}
	if info.Size() <= head {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("compact a log: %w", err)
	}
	defer file.Close()
	if holeFrom(file, head, info.Size()) == info.Size() {
		return nil
	}
	plain, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return fmt.Errorf("compact a log: %w", err)
	}
	defer func() { _ = plain.Cleanup() }()
	if _, err := io.Copy(plain.File, &Reader{file: file, end: info.Size(), head: head}); err != nil {
		return fmt.Errorf("compact a log: %w", err)
	}
	if err := plain.CloseAtomicallyReplace(); err != nil {
		return fmt.Errorf("compact a log: %w", err)
	}
	return nil
}
