package doctext

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// ErrNoPoppler says that this machine cannot read PDFs.
var ErrNoPoppler = errors.New("reading a PDF needs Poppler's pdftotext and pdfimages on the PATH: " +
	"install poppler-utils (with Homebrew or conda, poppler)")

// bounded runs its arguments with two minutes of processor time and 1 GiB. The kernel keeps these limits, so they
// bind an orphan too, and a busy machine reads as much as an idle one.
const bounded = `ulimit -c 0; ulimit -S -t 120; ulimit -S -v 1048576; exec "$@"`

// poppler returns what one of Poppler's programs prints.
func poppler(ctx context.Context, name string, args ...string) (string, error) {
	program, err := exec.LookPath(name)
	if err != nil {
		return "", ErrNoPoppler
	}
	command := exec.CommandContext(ctx, "/bin/sh", slices.Concat([]string{"-c", bounded, "sh", program}, args)...)
	var said lastWords
	command.Stderr = &said
	stdout, err := command.StdoutPipe()
	if err != nil {
		return "", fmt.Errorf("start %s: %w", name, err)
	}
	if err := command.Start(); err != nil {
		return "", fmt.Errorf("start %s: %w", name, err)
	}
	out, readErr := io.ReadAll(io.LimitReader(stdout, maxText+1))
	_ = stdout.Close() // which ends a program that has more to print
	err = errors.Join(readErr, command.Wait())
	if len(out) > maxText {
		return "", TooLarge
	}
	if err != nil {
		slog.Debug("a PDF cannot be read", "program", name, "error", err, "said", string(said))
		return "", blame(fmt.Errorf("%s: %w: %s", name, err, bytes.TrimSpace(said)), string(said))
	}
	return string(out), nil
}

// blame returns the document's fault, if the program failed of one. A kill from outside or a broken installation
// must not pass for that, or an analysis would be paid for without the text.
func blame(err error, said string) error {
	exit, ended := errors.AsType[*exec.ExitError](err)
	if !ended {
		return err
	}
	status, _ := exit.Sys().(syscall.WaitStatus)
	crashes := []syscall.Signal{syscall.SIGSEGV, syscall.SIGBUS, syscall.SIGFPE, syscall.SIGILL}
	// Poppler's codes are 1 for a PDF that it cannot open, 3 for one that forbids copying, and 99 for the rest.
	switch code := exit.ExitCode(); {
	case strings.Contains(said, "Incorrect password"), code == 3:
		return Locked
	case status.Signal() == syscall.SIGXCPU, status.Signal() == syscall.SIGABRT:
		return TooLarge
	case code == 1, code == 99, slices.Contains(crashes, status.Signal()):
		return Damaged
	}
	return err
}

// lastWords keeps the end of what is written to it. A damaged PDF can draw any number of complaints.
type lastWords []byte

func (w *lastWords) Write(data []byte) (int, error) {
	const kept = 500
	all := slices.Concat(*w, data)
	*w = all[max(0, len(all)-kept):]
	return len(data), nil
}
