// Package ledger is the record of spending that the
// controller and all pinned children share, and that every reservation checks.
package ledger

import (
	"embed"
	"errors"
	"path/filepath"
)

//go:embed migrations/*.sql caps_migrations/*.sql
var migrations embed.FS

// Ledger is one workspace's ledger.
type Ledger struct {
	dir string
	// file is ledger.db. Pinned children of the first release open it too, so it gains no table.
	*file
	// caps is caps.db, which has what those do not know of. Only work under a cap makes it.
	caps *file
	// target, if set, is the key of the target whose own accounts take the place of any that is named.
	target string
}

// In returns the ledger kept in a workspace's state folder.
func In(dir string) *Ledger {
	return &Ledger{
		dir:  dir,
		file: newFile(filepath.Join(dir, "ledger.db"), migrations, "migrations"),
		caps: newFile(filepath.Join(dir, "caps.db"), migrations, "caps_migrations"),
	}
}

// ForTarget is In for a run whose launches are checked against, and charged to, the caps that Bind gave its target.
func ForTarget(dir, key string) *Ledger {
	l := In(dir)
	l.target = key
	return l
}

// Close releases the databases.
func (l *Ledger) Close() error { return errors.Join(l.close(), l.caps.close()) }
