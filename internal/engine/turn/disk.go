package turn

import (
	"time"

	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/sys/state"
)

// Below these amounts no launch starts, since it could hardly finish.
const (
	leastBytes  = 32 << 20
	leastInodes = 64
)

// diskGuard keeps the launches of one turn or program from being paid for only to meet a full disk.
type diskGuard struct {
	// began tells the launches of this entry from those that it replays.
	began time.Time
	// lastMet says that the last launch met a full disk, and times how many since began have.
	lastMet bool
	times   int
}

func newDiskGuard() *diskGuard { return &diskGuard{began: time.Now()} }

func (g *diskGuard) note(settlement launch.Settlement) {
	g.lastMet = settlement.DiskFull
	if settlement.DiskFull && settlement.At.After(g.began) {
		g.times++
	}
}

// admit returns the halt that bars another launch in dir, or nil.
func (g *diskGuard) admit(dir string) error {
	if room, err := host.RoomAt(dir); err == nil && (room.Bytes < leastBytes || room.Inodes < leastInodes) {
		return model.Haltf(model.DiskFault, "the disk at %s is full", dir)
	}
	if !g.lastMet {
		return nil
	}
	// The worker itself may be what fills it, and gives the room back as it ends.
	if g.times > 1 {
		return model.Haltf(model.DiskFault, "the disk at %s filled up during two launches of one step", dir)
	}
	if err := state.CheckRoom(dir); err != nil {
		return model.Haltf(model.DiskFault, "a launch met a full disk, and is not repeated yet: %v", err)
	}
	return nil
}
