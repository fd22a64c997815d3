package host

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Boot identifies this boot of this machine.
var Boot = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

// AdoptOrphans makes this process the parent of every orphan below it, so that
// no descendant can slip away by changing session.
func AdoptOrphans() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("become a subreaper: %w", err)
	}
	return nil
}

// EndStrays has nothing to do where orphans are adopted.
func EndStrays(int) {}

// Descendants lists, as arguments to kill, every process below this one.
func Descendants(int) []int {
	children := map[int][]int{}
	for _, pid := range pids() {
		// The parent is the second field after the name, which may hold anything.
		stat := procFile(pid, "stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			parent, _ := strconv.Atoi(string(fields[1]))
			children[parent] = append(children[parent], pid)
		}
	}
	found := children[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
		delete(children, found[i])
	}
	return found
}

// Marked lists the processes that have an environment variable, by its value.
func Marked(variable string) map[string][]Process {
	marked := map[string][]Process{}
	for _, pid := range pids() {
		for entry := range strings.SplitSeq(string(procFile(pid, "environ")), "\x00") {
			if value, ok := strings.CutPrefix(entry, variable+"="); ok {
				command := strings.TrimSpace(string(procFile(pid, "comm")))
				marked[value] = append(marked[value], Process{PID: pid, Command: command})
			}
		}
	}
	return marked
}

// SharedFileSystem names the file system at path if it is one on which flock
// and SQLite's shared memory cannot be relied on, and is "" otherwise.
func SharedFileSystem(path string) string {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil {
		return ""
	}
	return sharedFileSystems[uint32(stat.Type)]
}

var sharedFileSystems = map[uint32]string{
	unix.NFS_SUPER_MAGIC:  "NFS",
	unix.SMB_SUPER_MAGIC:  "SMB",
	unix.SMB2_SUPER_MAGIC: "SMB",
	unix.CIFS_SUPER_MAGIC: "CIFS",
	unix.V9FS_MAGIC:       "9P",
	unix.FUSE_SUPER_MAGIC: "FUSE",
	unix.AFS_FS_MAGIC:     "AFS",
	unix.CEPH_SUPER_MAGIC: "Ceph",
}

// Executable is a path to the running program's own bytes, even if its name
// has since been given to another.
func Executable() (string, error) { return "/proc/self/exe", nil }

// PunchHole frees a range of a file, whose size and other bytes stay as they are.
func PunchHole(file *os.File, from, to int64) error {
	err := unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, from, to-from)
	if err != nil {
		return fmt.Errorf("punch a hole in %s: %w", file.Name(), err)
	}
	return nil
}

func pids() []int {
	entries, _ := os.ReadDir("/proc")
	var all []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			all = append(all, pid)
		}
	}
	return all
}

// procFile is empty for a process that has gone or is not ours to read.
func procFile(pid int, name string) []byte {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return data
}
