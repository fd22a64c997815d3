package job

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/launch"
	"github.com/drover-cli/drover/internal/model"
	"github.com/drover-cli/drover/internal/sys/durable"
	"github.com/drover-cli/drover/internal/sys/host"
	"github.com/drover-cli/drover/internal/workspace/method"
)

// prepared marks a finished worktree. Nothing in a worktree is synced, so the
// mark holds for one boot only.
type prepared struct {
	Boot  string `json:"boot"`
	Grant int    `json:"grant"`
}

func (j Job) preparedPath() string { return j.path("prepared.json") }

// Install is the launch of the method's install command.
func (j Job) Install() launch.Launch { return launch.Launch(j.path("install")) }

// prepare makes the worktree, or finishes or redoes a half-made one. The caller holds the lease.
func (j Job) prepare(ctx context.Context, a Assignment) error {
	mark := prepared{Boot: host.Boot(), Grant: a.Entry.Grant}
	old, found, _ := durable.ReadJSON[prepared](j.preparedPath())
	if old == mark {
		return nil
	}
	// A worktree that someone changed is for the child's guard to refuse. Only a
	// retry replaces it.
	if old.Boot == mark.Boot && found && method.Verify(a.Order.Plan.Method, j.Worktree()) == nil {
		return durable.CacheJSON(j.preparedPath(), mark)
	}
	if err := durable.CacheJSON(j.OrderPath(), a.Order); err != nil {
		return fmt.Errorf("write the order: %w", err)
	}
	if err := j.makeWorktree(ctx, a); err != nil {
		return err
	}
	for _, profile := range a.Order.Plan.Method.Profiles() {
		if command := profile.Settings.Command; len(command) > 0 {
			if _, err := harness.Resolve(command, j.Worktree(), searchPath(a.Order)); err != nil {
				return fmt.Errorf("profile %s: %w", profile.Name, err)
			}
		}
	}
	return durable.CacheJSON(j.preparedPath(), mark)
}

func searchPath(order model.Order) string {
	return filepath.Dir(order.Plan.Drover.Path) + string(os.PathListSeparator) + os.Getenv("PATH")
}

func (j Job) checkOut(order model.Order) error {
	if err := durable.RemoveAll(j.Worktree()); err != nil {
		return err
	}
	return method.Checkout(order.Plan.Method, j.Worktree())
}
