package launch

import (
	"bufio"
	"errors"
	"io"
	"os"
)

// maxLine bounds the memory for one line of a log. A longer one arrives in pieces.
const maxLine = 16 << 20

// Tail reads a growing log line by line.
type Tail struct {
	path    string
	offset  int64
	partial []byte
}

// NewTail starts at the beginning of a log, which need not exist yet.
func NewTail(path string) *Tail { return &Tail{path: path} }

// Read passes on each line completed since the last call, without its newline,
// and reports whether the log grew at all. A line is valid only during the call.
func (t *Tail) Read(visit func(line []byte)) (grew bool) {
	info, err := os.Stat(t.path)
	if err != nil || info.Size() <= t.offset {
		return false
	}
	file, err := os.Open(t.path)
	if err != nil {
		return false
	}
	defer file.Close()
	// Stopping at the size just seen keeps a flooding worker from holding the reader.
	reader := bufio.NewReaderSize(io.NewSectionReader(file, t.offset, info.Size()-t.offset), 64<<10)
	for {
		piece, err := reader.ReadSlice('\n')
		t.offset += int64(len(piece))
		t.partial = append(t.partial, piece...)
		switch {
		case err == nil:
			visit(t.partial[:len(t.partial)-1])
			t.partial = t.partial[:0]
		case len(t.partial) >= maxLine:
			t.Flush(visit)
		case !errors.Is(err, bufio.ErrBufferFull):
			return true
		}
	}
}

// Flush passes on a last line that has no newline.
func (t *Tail) Flush(visit func(line []byte)) {
	if len(t.partial) > 0 {
		visit(t.partial)
		t.partial = t.partial[:0]
	}
}
