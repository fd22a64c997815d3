package result

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/drover-cli/drover/internal/sys/git"
)

// ErrLocked means that a committed file needs a Git filter that does not work in this clone.
var ErrLocked = errors.New("cannot be read through its Git filter")

// Stored is a result's file as a commit has it.
type Stored struct {
	// Path is relative to the workspace's root, and Blob is any name of its object.
	Path, Blob string
	Data       []byte
}

// Provenance returns the text of a provenance, through its filter if need be.
func (s Stored) Provenance(ctx context.Context, repo git.Repo) ([]byte, error) {
	return s.restore(ctx, repo, isProvenance)
}

func isProvenance(data []byte) bool {
	_, err := ParseProvenance(data)
	return !errors.Is(err, ErrForeign)
}

// Content returns a file that was published with this digest, through its filter if need be.
func (s Stored) Content(ctx context.Context, repo git.Repo, digest string) ([]byte, error) {
	return s.restore(ctx, repo, func(data []byte) bool { return matches(data, digest) })
}

// JSON returns a file that holds JSON, through its filter if need be.
func (s Stored) JSON(ctx context.Context, repo git.Repo) ([]byte, error) {
	return s.restore(ctx, repo, json.Valid)
}

// restore runs a filter only on what is not sound as it stands. That costs most
// workspaces nothing, and keeps readable what was committed before its filter came.
func (s Stored) restore(ctx context.Context, repo git.Repo, sound func([]byte) bool) ([]byte, error) {
	if len(s.Data) == 0 || sound(s.Data) {
		return s.Data, nil
	}
	if data, err := repo.WorkingContent(ctx, git.Filter{}, s.Path, s.Blob); err == nil && sound(data) {
		return data, nil
	}
	// Either a person has edited it, or its filter does not work.
	filters, err := repo.Filters(ctx, []string{s.Path})
	if err != nil {
		return nil, fmt.Errorf("read the attributes of %s: %w", s.Path, err)
	}
	filter := filters[s.Path]
	if Hides(filter.Name) && !filter.Cleans && !filter.Smudges {
		return nil, fmt.Errorf("%s %w %s, which is not set up in this clone: %s",
			s.Path, ErrLocked, filter.Name, unlockAdvice)
	}
	if !filter.Smudges {
		return s.Data, nil
	}
	data, err := repo.WorkingContent(ctx, filter, s.Path, s.Blob)
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("%s %w %s (%w): repair or unlock it", s.Path, ErrLocked, filter.Name, err)
	}
	return data, err
}
