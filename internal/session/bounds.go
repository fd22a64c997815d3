package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/drover-cli/drover/internal/harness"
	"github.com/drover-cli/drover/internal/ledger"
	"github.com/drover-cli/drover/internal/method"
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

// checkProfiles refuses a profile that cannot run here, or cannot be held to the caps.
func checkProfiles(ctx context.Context, m method.Method, terms ledger.Terms) error {
	var problems []error
	for _, profile := range m.Profiles() {
		if err := checkProfile(ctx, m, profile, terms); err != nil {
			problems = append(problems, fmt.Errorf("profile %s: %w", profile.Name, err))
		}
	}
	return errors.Join(problems...)
}

func checkProfile(ctx context.Context, m method.Method, profile method.Profile, terms ledger.Terms) error {
	adapter, err := harness.For(profile.Settings.Harness)
	if err != nil {
		return err
	}
	found, err := adapter.Check(ctx, profile.Settings)
	switch command := profile.Settings.Command; {
	case err != nil:
	case terms.MaxCost > 0 && !found.ReportsCost:
		err = errors.New("its worker reports no cost, so --max-cost cannot be enforced")
	case terms.MaxTokens > 0 && !found.ReportsTokens:
		err = errors.New("its worker reports no tokens, so --max-tokens cannot be enforced")
	case len(command) > 0 && command[0] != "drover":
		_, err = harness.Resolve(command, m.Snapshot, os.Getenv("PATH"))
	}
	return err
}
