package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// maxNote bounds a file that a worker leaves for drover.
const maxNote = 64 << 10

// Attachments is the folder of the files that drover gives a session's workers to read.
// It is named "shelf" on disk, where stored conversations refer to it.
func (p Places) Attachments() string { return filepath.Join(p.State, "shelf") }

// WorkerDir is the part of a launch's folder that its worker may use. The rest holds drover's records.
func (p Places) WorkerDir() string { return filepath.Join(p.Launch, "worker") }

// ResetFile is where a worker may write when its usage limit ends, in epoch seconds.
func (p Places) ResetFile() string { return filepath.Join(p.WorkerDir(), "reset") }

// MakePrivateDir makes a folder, with its parents, that only the user can enter.
func MakePrivateDir(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("make a folder for the worker: %w", err)
	}
	return nil
}

// WritePrivate writes a private file, with its folder, and returns its path.
func WritePrivate(dir, name, text string) (string, error) {
	if err := MakePrivateDir(dir); err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return "", fmt.Errorf("write a file for the worker: %w", err)
	}
	return path, nil
}

// PrivateTemp gives the worker a temp folder of the session's own.
func PrivateTemp(places Places, env Env) error {
	env["TMPDIR"] = filepath.Join(places.State, "tmp")
	return MakePrivateDir(env["TMPDIR"])
}

// ReadNote reads a file that the worker may have left for drover. Anything but a
// plain file is ignored: a FIFO would block, and a link could lead anywhere.
func ReadNote(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _, _ := ReadHead(path, maxNote)
	return strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF"))
}

// ReportedReset reads the ResetFile. It is zero unless that holds epoch seconds:
// milliseconds would read as a date thousands of years off, and hold the profile for good.
func ReportedReset(places Places) time.Time {
	seconds, err := strconv.ParseFloat(ReadNote(places.ResetFile()), 64)
	if err == nil && seconds > 0 && seconds < 1e11 {
		return time.UnixMilli(int64(seconds * 1000))
	}
	return time.Time{}
}
