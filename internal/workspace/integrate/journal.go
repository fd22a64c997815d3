package integrate

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/git"
)

const journalFormat = 1

var errJournal = errors.New("the integration journal")

// journal is the intent of one batch, written before anything that the user can see.
type journal struct {
	Format int    `json:"format"`
	Branch string `json:"branch"`
	// The branch moves from Base to Tip.
	Base string `json:"base"`
	Tip  string `json:"tip"`
	// Checkout is the Git folder of the working copy that is changed, if any.
	Checkout string `json:"checkout,omitempty"`
	Items    []item `json:"items"`

	// landed is set once this process has made the whole change.
	landed bool
}

// item is a publication on its way to the branch.
type item struct {
	Publication
	// Before is what the commit replaces, and After what it holds. Both are nil
	// until an attempt has accepted the item.
	Before git.Folder `json:"before"`
	After  git.Folder `json:"after"`
	// Hidden is set if a sparse checkout leaves the folder out.
	Hidden bool `json:"hidden,omitempty"`

	// foundAt is a tip of the branch that had the result already.
	foundAt string
	// published are the ids that the publication's files had when they were checked.
	published git.Folder
}

func readJournal(file string) (*journal, error) {
	j, found, err := durable.ReadJSON[*journal](file)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", errJournal, err)
	case found && (j == nil || j.Format != journalFormat):
		return nil, fmt.Errorf("%w %s has a format that this drover does not know; upgrade drover", errJournal, file)
	}
	return j, nil
}

func (j *journal) write(file string) error {
	if err := durable.MkdirAll(filepath.Dir(file)); err != nil {
		return fmt.Errorf("%w: %w", errJournal, err)
	}
	if err := durable.WriteJSON(file, j); err != nil {
		return fmt.Errorf("%w: %w", errJournal, err)
	}
	return nil
}

func folders(items []item) []string {
	paths := make([]string, len(items))
	for i, it := range items {
		paths[i] = it.Path
	}
	return paths
}
