package harness

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/drover-cli/drover/internal/sys/logfile"
)

const (
	// MaxReply bounds a command's reply, and one event of an agent's log.
	MaxReply = logfile.MaxEvent
	// MaxMessage bounds what a report quotes of a worker's error.
	MaxMessage = 2000
)

// ReadHead returns up to limit bytes from the start of a file, and whether there
// are more. A file that was never made is empty.
func ReadHead(path string, limit int64) (text string, more bool, err error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, nil
	}
	if err != nil {
		return "", false, fmt.Errorf("read the start of a file: %w", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", false, fmt.Errorf("read the start of a file: %w", err)
	}
	var content strings.Builder
	content.Grow(int(min(info.Size(), limit)))
	if _, err := io.Copy(&content, io.LimitReader(file, limit)); err != nil {
		return "", false, fmt.Errorf("read the start of a file: %w", err)
	}
	return content.String(), info.Size() > limit, nil
}

// LastWords returns the end of a worker's stderr, if it can be read.
func LastWords(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-MaxMessage, io.SeekEnd) // a shorter file is read from its start
	text, _ := io.ReadAll(io.LimitReader(file, MaxMessage))
	return strings.TrimSpace(strings.ToValidUTF8(string(text), ""))
}

// HowItEnded words the end of a worker that gave no account of its own.
func HowItEnded(ended Ended) string {
	message := fmt.Sprintf("exit code %d", ended.ExitCode)
	if ended.ExitCode < 0 {
		message = "the worker did not exit by itself"
	}
	if words := LastWords(ended.Stderr); words != "" {
		message += ": " + words
	}
	return message
}

// EachLine calls visit with the lines of a file from offset on, reusing one
// buffer. Of a line above MaxReply it passes the start. A file that was never
// made has no lines, nor has a FIFO that a worker left in its place.
func EachLine(path string, offset int64, visit func(line []byte)) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("open a log: %w", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return fmt.Errorf("measure a log: %w", err)
	}
	reader := bufio.NewReaderSize(logfile.NewReader(file, offset, info.Size()), 64<<10)
	var line []byte
	for {
		piece, err := reader.ReadSlice('\n')
		line = append(line, piece[:min(len(piece), MaxReply-len(line))]...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if len(line) > 0 {
			visit(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", path, err)
		}
		line = line[:0]
	}
}

// Clip shortens text to about limit bytes.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
