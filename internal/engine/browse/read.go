package browse

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/drover-cli/drover/internal/tools/doctext"
)

const (
	mostLines = 2000
	// sniffed is how much of a file's start must be free of NUL for it to be text, as in Git.
	sniffed = 8000
)

// lineReader reads text files, one after another, in constant memory.
type lineReader struct {
	*bufio.Reader
	line []byte
}

func newLineReader() *lineReader { return &lineReader{Reader: bufio.NewReaderSize(nil, 32<<10)} }

// content is the kind of a file's bytes.
type content int

const (
	binary content = iota
	plainText
	document
)

// open starts on a file.
func (r *lineReader) open(folder *os.Root, name string) (*os.File, content, error) {
	// With O_NONBLOCK set already, the runtime spares four system calls a file.
	file, err := folder.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, binary, fmt.Errorf("open a file: %w", err)
	}
	r.Reset(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	start, err := r.Peek(sniffed)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, binary, errors.Join(fmt.Errorf("read a file: %w", err), file.Close())
	}
	switch {
	case doctext.KindOf(name, start).IsBinary():
		return file, document, nil
	case bytes.Contains(start, []byte{0}):
		return file, binary, nil
	}
	return file, plainText, nil
}

// next returns at most keep bytes of the next line, after its first skip and without its end. cut says that
// the line has more. After the last line the error is io.EOF.
func (r *lineReader) next(skip, keep int) (line []byte, cut bool, err error) {
	r.line = r.line[:0]
	for started := false; ; started = true {
		part, goesOn, err := r.ReadLine()
		if errors.Is(err, io.EOF) && started {
			return r.line, cut, nil
		}
		if err != nil {
			return nil, false, fmt.Errorf("read a line: %w", err)
		}
		skipped := min(skip, len(part))
		skip -= skipped
		part = part[skipped:]
		kept := min(keep-len(r.line), len(part))
		r.line = append(r.line, part[:kept]...)
		cut = cut || kept < len(part)
		if !goesOn {
			return r.line, cut, nil
		}
	}
}

// boundary moves an index back to the start of its character.
func boundary(text []byte, index int) int {
	for i := index; i >= 0 && i > index-utf8.UTFMax; i-- {
		if i == len(text) || utf8.RuneStart(text[i]) {
			return i
		}
	}
	return index
}

func read(ctx context.Context, reader *lineReader, request Request) (Page, error) {
	lines := newPager(request, mostLines, mostLines)
	for !lines.full && ctx.Err() == nil {
		number := lines.seen + 1
		skip := 0
		if number == lines.first {
			skip = max(request.Column-1, 0)
		}
		line, cut, err := reader.next(skip, maxPage)
		switch {
		case errors.Is(err, io.EOF):
			return lines.page("lines"), nil
		case err != nil:
			return Page{}, err
		case number < lines.first:
			lines.add("")
		case cut && number == lines.first:
			end := boundary(line, len(line)-1)
			const format = "%d\t%s\n[The line is cut: go on with offset=%d and column=%d.]\n"
			return Page{Text: fmt.Sprintf(format, number, line[:end], number, skip+end+1)}, nil
		default:
			lines.add(fmt.Sprintf("%d\t%s\n", number, line))
		}
	}
	return lines.page("lines"), ctx.Err()
}
