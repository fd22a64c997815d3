package host

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Boot identifies this boot of this machine.
var Boot = sync.OnceValue(func() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
})

// AdoptOrphans does nothing: macOS has no subreaper.
func AdoptOrphans() error { return nil }

// EndStrays kills what is left of an exited worker's process group.
func EndStrays(worker int) { _ = unix.Kill(-worker, unix.SIGKILL) }

// Descendants is, as an argument to kill, the worker's process group: the most
// that can be reached on macOS.
func Descendants(worker int) []int { return []int{-worker} }

// Marked finds nothing on macOS.
func Marked(string) map[string][]Process { return nil }

// SharedFileSystem names the file system at path if it is not a local one.
func SharedFileSystem(path string) string {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil || stat.Flags&unix.MNT_LOCAL != 0 {
		return ""
	}
	return unix.ByteSliceToString(stat.Fstypename[:])
}

// Executable is the path of the running program.
func Executable() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find the running program: %w", err)
	}
	return path, nil
}

// PunchHole frees a range of a file, whose size and other bytes stay as they are.
func PunchHole(file *os.File, from, to int64) error {
	// The call's own structure is the first part of this one.
	err := unix.FcntlFstore(file.Fd(), unix.F_PUNCHHOLE, &unix.Fstore_t{Offset: from, Length: to - from})
	if err != nil {
		return fmt.Errorf("punch a hole in %s: %w", file.Name(), err)
	}
	return nil
}
