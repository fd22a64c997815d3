// Package host asks the operating system what drover needs to know: which boot and
// program this is, which processes live, and what a file system can be trusted with.
package host

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

// Process is a living process.
type Process struct {
	PID     int    `json:"pid"`
	Command string `json:"command"`
}

// Room is what is left on a file system.
type Room struct {
	Bytes uint64
	// Inodes is the largest uint64 where the file system has no fixed number.
	Inodes uint64
}

// RoomAt measures the file system that holds path.
func RoomAt(path string) (Room, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return Room{}, &fs.PathError{Op: "statfs", Path: path, Err: err}
	}
	room := Room{Bytes: stat.Bavail * uint64(stat.Bsize), Inodes: stat.Ffree}
	if stat.Files == 0 {
		room.Inodes = ^uint64(0)
	}
	return room, nil
}

// Full reports whether the file system at path has next to nothing left.
func Full(path string) bool {
	room, err := RoomAt(path)
	return err == nil && (room.Bytes < 256<<10 || room.Inodes < 16)
}
