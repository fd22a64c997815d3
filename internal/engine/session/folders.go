package session

import (
	"context"

	"github.com/drover-cli/drover/internal/engine/turn"
)

// Folders lists the folders of a session and of its descendants.
func (r *Registry) Folders(ctx context.Context, id string) ([]turn.Folder, error) {
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	family, err := r.store.Family(ctx, id)
	folders := make([]turn.Folder, len(family))
	for i, member := range family {
		folders[i] = member.Folder
	}
	return folders, err
}
