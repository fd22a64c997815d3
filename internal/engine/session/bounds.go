package session

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/drover-cli/drover/internal/engine/harness"
	"github.com/drover-cli/drover/internal/engine/session/store"
	"github.com/drover-cli/drover/internal/engine/turn"
	"github.com/drover-cli/drover/internal/model"
)

// Bounds limit a tree outside an analysis. It keeps its Workers and Timeout until
// others are given, while Terms are those of one invocation.
type Bounds struct {
	Workers int
	// Timeout bounds each launch.
	Timeout time.Duration
	model.Terms
}

// setBounds gives a tree new bounds.
func (r *Registry) setBounds(ctx context.Context, t store.Tree, b Bounds) error {
	if err := r.setTerms(ctx, t, b.Terms); err != nil {
		return err
	}
	if b.Workers == 0 && b.Timeout == 0 {
		return nil
	}
	return r.store.SetBounds(ctx, t.ID, cmp.Or(b.Workers, t.Workers), cmp.Or(b.Timeout, t.Timeout))
}

// setTerms begins a new invocation for a tree at rest. One that is under way keeps the terms that are not given.
func (r *Registry) setTerms(ctx context.Context, t store.Tree, terms model.Terms) error {
	if t.HasWork() {
		if terms == (model.Terms{}) {
			return nil
		}
		return r.amendTerms(ctx, t, terms, !terms.WaitUntil.IsZero())
	}
	if err := checkCaps(ctx, t, terms); err != nil {
		return err
	}
	return r.ledger.Begin(ctx, t.Account(), terms)
}

// amendTerms replaces the caps that terms gives and, with newWait, how long a limit is waited out.
func (r *Registry) amendTerms(ctx context.Context, t store.Tree, terms model.Terms, newWait bool) error {
	if err := checkCaps(ctx, t, terms); err != nil {
		return err
	}
	account, err := r.ledger.Account(ctx, t.Account())
	if err != nil {
		return err
	}
	if terms.MaxCost > 0 {
		account.MaxCost, account.SpentUSD = terms.MaxCost, 0
	}
	if terms.MaxTokens > 0 {
		account.MaxTokens, account.SpentTokens = terms.MaxTokens, 0
	}
	if newWait {
		account.WaitUntil = terms.WaitUntil
	}
	return r.ledger.Set(ctx, t.Account(), account)
}

func checkCaps(ctx context.Context, t store.Tree, terms model.Terms) error {
	if terms.MaxCost == 0 && terms.MaxTokens == 0 {
		return nil
	}
	return checkProfiles(ctx, t.Plan.Method, terms)
}

// checkProfiles refuses a tree in which some worker cannot run, or cannot be held to the caps.
func checkProfiles(ctx context.Context, m model.Method, terms model.Terms) error {
	for _, profile := range m.Profiles() {
		if err := turn.CheckProfile(ctx, profile.Name, profile.Settings, terms); err != nil {
			return err
		}
		if err := CheckProgram(profile, m.Snapshot); err != nil {
			return err
		}
	}
	return nil
}

// CheckProgram refuses a command that is not among the files under root. Nothing
// is installed in a session's worktree, so it cannot appear later.
func CheckProgram(profile model.Profile, root string) error {
	if command := profile.Settings.Command; len(command) > 0 && strings.Contains(command[0], "/") {
		if _, err := harness.Resolve(command, root, ""); err != nil {
			return fmt.Errorf("profile %s: %w", profile.Name, err)
		}
	}
	return nil
}
