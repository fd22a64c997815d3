package launch

import (
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/drover-cli/drover/internal/sys/wakeup"
)

const (
	bellSuffix = ".bell"
	doubtMark  = "doubt"
)

// SignsOfDoubt names what suggests that something in the scope needs the
// operator: a keeper's bell that has lost its listener, or a driver's mark. It
// needs no driver and is cheap enough for every claim. The records have the last word.
func (s Scope) SignsOfDoubt() (signs []string) {
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		name := entry.Name()
		if name == doubtMark || isKeeperBell(name) && !wakeup.HasListener(s.path(name)) {
			signs = append(signs, name)
		}
	}
	return signs
}

// isKeeperBell tells a bell that is named for a launch's ID from a driver's.
func isKeeperBell(name string) bool {
	id, isBell := strings.CutSuffix(name, bellSuffix)
	_, err := hex.DecodeString(id)
	return isBell && err == nil
}

// MarkDoubt leaves a sign for a doubt that is on record and is no lost keeper.
// If it cannot, the doubt shows when the scope's work has ended.
func (s Scope) MarkDoubt() { _ = os.WriteFile(s.path(doubtMark), nil, 0o600) }

// UnmarkDoubt undoes MarkDoubt.
func (s Scope) UnmarkDoubt() error {
	if err := os.Remove(s.path(doubtMark)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
