package launch

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/drover-cli/drover/internal/sys/wakeup"
)

const (
	// fifoSuffix ends the name of a listener's FIFO. Released versions look for this word.
	fifoSuffix = ".bell"
	doubtMark  = "doubt"
)

// SignsOfDoubt names what suggests that something in the scope needs the
// operator: a keeper's FIFO that has lost its listener, or a driver's mark. It
// needs no driver and is cheap enough for every claim. The records have the last word.
func (s Scope) SignsOfDoubt() (signs []string) {
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		name := entry.Name()
		if name == doubtMark || isKeeperFIFO(name) && !wakeup.HasListener(s.path(name)) {
			signs = append(signs, name)
		}
	}
	return signs
}

// isKeeperFIFO tells a FIFO that is named for a launch's ID from a driver's.
func isKeeperFIFO(name string) bool {
	id, isFIFO := strings.CutSuffix(name, fifoSuffix)
	_, err := hex.DecodeString(id)
	return isFIFO && err == nil
}

// MarkDoubt makes SignsOfDoubt report a doubt that is on record and has another cause than a dead
// keeper. If the mark cannot be written, the doubt shows only when the scope's work has ended.
func (s Scope) MarkDoubt() { _ = os.WriteFile(s.path(doubtMark), nil, 0o600) }

// UnmarkDoubt undoes MarkDoubt.
func (s Scope) UnmarkDoubt() error {
	if err := os.Remove(s.path(doubtMark)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove the mark of doubt: %w", err)
	}
	return nil
}
