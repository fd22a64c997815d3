package app

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
)

// LastAttempts says, by identity, when a target last had its turn and left no result.
// It is a file in the workspace, for machines that keep no state: without it,
// targets that always stop would go first every night and use up the cap.
type LastAttempts map[string]time.Time

// ReadLastAttempts reads a file that has a time and an identity on each line. It need not exist.
func ReadLastAttempts(path string) (LastAttempts, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the file of --turns: %w", err)
	}
	turns := LastAttempts{}
	for i, line := range strings.Split(strings.TrimPrefix(string(data), "\ufeff"), "\n") {
		when, identity, _ := strings.Cut(strings.TrimSpace(line), " ")
		if when == "" {
			continue
		}
		turns[identity], err = time.Parse(time.RFC3339, when)
		if err != nil || identity == "" {
			return nil, fmt.Errorf("%s:%d: this is not a time and an identity; delete the line, "+
				"or give --turns a file of its own", path, i+1)
		}
	}
	return turns, nil
}

// Update takes in how an invocation's targets ended, and writes the file.
func (turns LastAttempts) Update(path string, summary model.Summary) error {
	for t, err := range summary.Targets() {
		switch {
		case err != nil:
			return err
		case t.Status.Finished() || t.Status == model.Published:
			delete(turns, t.Identity)
		// The provider, not the target, is why it has no result.
		case t.Status == model.Pending && t.Code == model.UsageLimit:
		// A run that was held up before it had cost anything has not had its turn.
		case !t.Ended.IsZero() && (t.Status != model.Pending || t.Usage.KnownUSD > 0 || t.Usage.KnownTokens() > 0):
			turns[t.Identity] = t.Ended
		}
	}
	var text []byte
	for _, identity := range slices.Sorted(maps.Keys(turns)) {
		text = fmt.Appendf(text, "%s %s\n", turns[identity].UTC().Format(time.RFC3339Nano), identity)
	}
	return durable.WriteFile(path, text)
}
