package state

import (
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
)

// The reserve is room that drover sets aside for the commands that end work and
// free space: they must write before they can do either. It has many pieces,
// because a disk can also run out of inodes.
const (
	reservePieces = 32
	reserveBytes  = 8 << 20
)

func (d Dir) reserve() string { return filepath.Join(d.Root(), "reserve") }

func (d Dir) reservePiece(i int) string { return filepath.Join(d.reserve(), strconv.Itoa(i)) }

// KeepReserve sets aside as much of the reserve as is missing and fits.
func (d Dir) KeepReserve() {
	if durable.Exists(d.reservePiece(reservePieces - 1)) {
		return
	}
	// Zeros would take no room where the file system compresses.
	noise := rand.NewChaCha8([32]byte{})
	filler := make([]byte, reserveBytes/reservePieces)
	_ = os.Mkdir(d.reserve(), 0o700)
	for i := range reservePieces {
		if durable.Exists(d.reservePiece(i)) {
			continue
		}
		_, _ = io.ReadFull(noise, filler) // it never fails
		if err := os.WriteFile(d.reservePiece(i), filler, 0o600); err != nil {
			_ = os.Remove(d.reservePiece(i))
			return
		}
	}
}

// UseReserve frees the reserve if the disk is all but full, until done is called.
func (d Dir) UseReserve() (done func()) {
	room, err := host.RoomAt(d.reserve())
	if err != nil || room.Bytes >= reserveBytes && room.Inodes >= reservePieces {
		return func() {}
	}
	slog.Debug("freeing the disk reserve", "bytes_left", room.Bytes, "inodes_left", room.Inodes)
	// The last piece goes first, since KeepReserve takes it to mean that all are there.
	for i := reservePieces - 1; i >= 0; i-- {
		_ = os.Remove(d.reservePiece(i))
	}
	return d.KeepReserve
}
