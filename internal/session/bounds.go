package session

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/harness"
	"github.com/drover-cli/drover/internal/ledger"
	"github.com/drover-cli/drover/internal/method"
	"github.com/drover-cli/drover/internal/turn"
)

// Bounds limit a tree outside an analysis. A zero field keeps what the tree has,
// except that a new invocation always sets its own WaitUntil.
type Bounds struct {
	Workers int
	// Timeout bounds each launch.
	Timeout time.Duration
	ledger.Terms
}

// rebound gives a tree new bounds. With fresh or a new cap, spending counts from nothing again.
func (r *Registry) rebound(ctx context.Context, t tree, b Bounds, fresh bool) error {
	capped := b.MaxCost > 0 || b.MaxTokens > 0
	if capped {
		if err := checkProfiles(ctx, t.plan.Method, b.Terms); err != nil {
			return err
		}
	}
	if fresh || b.Terms != (ledger.Terms{}) {
		account, err := r.ledger.Account(ctx, t.account())
		if err != nil {
			return err
		}
		account.Terms = ledger.Terms{
			MaxCost: cmp.Or(b.MaxCost, account.MaxCost), MaxTokens: cmp.Or(b.MaxTokens, account.MaxTokens), WaitUntil: b.WaitUntil,
		}
		if fresh || capped {
			account.SpentUSD, account.SpentTokens = 0, 0
		}
		if err := r.ledger.Set(ctx, t.account(), account); err != nil {
			return err
		}
	}
	if b.Workers == 0 && b.Timeout == 0 {
		return nil
	}
	return r.exec(ctx, "set bounds", `UPDATE trees SET workers = ?, timeout = ? WHERE id = ?`,
		cmp.Or(b.Workers, t.workers), int64(cmp.Or(b.Timeout, t.timeout)), t.id)
}

// checkProfiles refuses a tree in which some worker cannot run, or cannot be held to the caps.
func checkProfiles(ctx context.Context, m method.Method, terms ledger.Terms) error {
	for _, profile := range m.Profiles() {
		if err := turn.CheckProfile(ctx, profile.Name, profile.Settings, terms); err != nil {
			return err
		}
		// Nothing is installed in a session's worktree, so the snapshot has all its programs.
		if command := profile.Settings.Command; len(command) > 0 && strings.Contains(command[0], "/") {
			if _, err := harness.Resolve(command, m.Snapshot, ""); err != nil {
				return fmt.Errorf("profile %s: %w", profile.Name, err)
			}
		}
	}
	return nil
}
