package launch

import (
	"bufio"
	"errors"
	"os"

	"github.com/drover-cli/drover/internal/sys/logfile"
)

// maxLine bounds the memory for one line of a log. A longer one arrives in pieces.
const maxLine = 16 << 20

// Tail reads a growing log line by line.
type Tail struct {
	path    string
	offset  int64
	partial []byte
	// long holds the log open once it is read past its head, because compacting
	// replaces it with a file in which those offsets differ.
	long *os.File
}

// NewTail starts at the beginning of a log, which need not exist yet.
func NewTail(path string) *Tail { return &Tail{path: path} }

// Read passes on each line completed since the last call, without its newline,
// and reports whether the log grew at all. A line is valid only during the call.
func (t *Tail) Read(visit func(line []byte)) (grew bool) {
	file := t.long
	if file == nil {
		var err error
		file, err = os.Open(t.path)
		if err != nil {
			return false
		}
	}
	defer t.release(file)
	info, err := file.Stat()
	if err != nil || info.Size() <= t.offset {
		return false
	}
	// Stopping at the size just seen keeps a flooding worker from holding the reader.
	reader := bufio.NewReaderSize(logfile.NewReader(file, t.offset, info.Size()), 64<<10)
	t.offset = info.Size()
	for {
		piece, err := reader.ReadSlice('\n')
		t.partial = append(t.partial, piece...)
		switch {
		case err == nil:
			visit(t.partial[:len(t.partial)-1])
			t.partial = t.partial[:0]
		case len(t.partial) >= maxLine:
			t.flushLine(visit)
		case !errors.Is(err, bufio.ErrBufferFull):
			return true
		}
	}
}

// release closes the file, unless it must stay open as long.
func (t *Tail) release(file *os.File) {
	if t.offset > logfile.Head {
		t.long = file
	} else {
		_ = file.Close()
	}
}

// Flush ends the reading, and passes on a last line that has no newline.
func (t *Tail) Flush(visit func(line []byte)) {
	t.flushLine(visit)
	if t.long != nil {
		_ = t.long.Close()
	}
}

func (t *Tail) flushLine(visit func(line []byte)) {
	if len(t.partial) > 0 {
		visit(t.partial)
		t.partial = t.partial[:0]
	}
}
