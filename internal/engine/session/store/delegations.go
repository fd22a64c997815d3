package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/drover-cli/drover/delegation"
	"github.com/drover-cli/drover/internal/engine/turn"
)

// Delegation reads one delegation, or returns delegation.ErrNotFound.
func (s *Store) Delegation(ctx context.Context, id string) (delegation.Record, error) {
	return s.delegations.Find(context.WithoutCancel(ctx), id)
}

// Delegations lists the delegations, or only the undelivered ones, oldest first.
func (s *Store) Delegations(ctx context.Context, undelivered bool) ([]delegation.Record, error) {
	if undelivered {
		return s.delegations.Undelivered(ctx)
	}
	return s.delegations.All(ctx)
}

// CompleteDelegation records the outcome of a child's last turn as its result.
func (s *Store) CompleteDelegation(ctx context.Context, id string, last turn.Outcome) error {
	var failure error
	if last.Failure != "" {
		failure = errors.New(last.Failure)
	}
	return s.write(ctx, "complete delegation", func(ctx context.Context, tx *sql.Tx) error {
		_, err := s.delegations.In(tx).MarkCompleted(ctx, id, last.Reply, failure)
		return err
	})
}

// QueueDelivery makes one turn of all the results that wait for a session, unless
// it has an open turn. Claim and turn share a transaction, so a crash leaves either
// waiting results or a pending turn. It reports whether the session was idle.
func (s *Store) QueueDelivery(ctx context.Context, session string) (bool, error) {
	var idle bool
	err := s.write(ctx, "claim delivery", func(ctx context.Context, tx *sql.Tx) error {
		var err error
		idle, err = s.queueDelivery(ctx, tx, session)
		return err
	})
	return idle, err
}

func (s *Store) queueDelivery(ctx context.Context, tx *sql.Tx, session string) (idle bool, err error) {
	const hasOpenTurn = `SELECT EXISTS (SELECT 1 FROM turns WHERE session = ? AND ` + isOpen + `)`
	var occupied bool
	if err := tx.QueryRowContext(ctx, hasOpenTurn, session).Scan(&occupied); err != nil {
		return false, fmt.Errorf("look for an open turn of session %s: %w", session, err)
	}
	if occupied {
		return false, nil
	}
	claimed, err := s.claim(ctx, tx, session, nil)
	if err != nil {
		return false, err
	}
	if len(claimed) == 0 {
		return true, nil
	}
	number, err := appendTurn(ctx, tx, session, Delivery, sameAttempt, "")
	if err != nil {
		return false, err
	}
	for _, record := range claimed {
		err := execute(ctx, tx, `UPDATE sessions SET delivered_in = ? WHERE id = ?`, number, record.ChildSessionID)
		if err != nil {
			return false, err
		}
	}
	return true, nil
}

// Collect claims the completed delegations that have no parent session: those with the given IDs, or all.
func (s *Store) Collect(ctx context.Context, ids []string) ([]delegation.Record, error) {
	var collected []delegation.Record
	err := s.write(ctx, "collect", func(ctx context.Context, tx *sql.Tx) error {
		var err error
		collected, err = s.claim(ctx, tx, "", ids)
		return err
	})
	if err != nil {
		return nil, err
	}
	return collected, nil
}

// claim marks parent's completed delegations as delivered and returns them. With ids, it keeps to those.
func (s *Store) claim(ctx context.Context, tx *sql.Tx, parent string, ids []string) ([]delegation.Record, error) {
	delegations := s.delegations.In(tx)
	waiting, err := delegations.UndeliveredTo(ctx, parent)
	if err != nil {
		return nil, err
	}
	var claimed []delegation.Record
	for _, record := range waiting {
		if len(ids) > 0 && !slices.Contains(ids, record.ID) {
			continue
		}
		won, err := delegations.ClaimDelivery(ctx, record.ID)
		if err != nil {
			return nil, err
		}
		if !won {
			continue
		}
		delivered, err := delegations.Find(ctx, record.ID)
		if err != nil {
			return nil, err
		}
		claimed = append(claimed, delivered)
	}
	return claimed, nil
}
