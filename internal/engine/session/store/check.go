package store

import (
	"context"
	"fmt"

	"github.com/drover-cli/drover/internal/sys/db"
)

// brokenRules words each record that breaks a rule of delegation. It is one
// query so that it sees one instant, also while drivers are at work.
const brokenRules = `
SELECT 'the database is damaged: ' || quick_check FROM pragma_quick_check WHERE quick_check <> 'ok'
UNION ALL SELECT 'session ' || s.id || ' has lost its delegation ' || s.delegation
	FROM sessions s WHERE s.delegation <> '' AND NOT EXISTS (SELECT 1 FROM delegations WHERE id = s.delegation)
UNION ALL SELECT 'delegation ' || d.id || ' has lost its child session'
	FROM delegations d WHERE NOT EXISTS (SELECT 1 FROM sessions WHERE id = d.child_session_id)
UNION ALL SELECT 'session ' || s.id || ' has lost its parent ' || s.parent || ', so its result cannot be delivered'
	FROM sessions s WHERE s.parent <> '' AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = s.parent)
UNION ALL SELECT 'delegation ' || d.id || ' is ' || d.status || iif(d.status = 'delivered', ', and no', ', yet a')
		|| ' turn of its parent carries it'
	FROM delegations d JOIN sessions s ON s.id = d.child_session_id
	WHERE s.parent <> '' AND (d.status = 'delivered') <>
		EXISTS (SELECT 1 FROM turns WHERE session = s.parent AND number = s.delivered_in AND kind = 'delivery')
UNION ALL SELECT 'turn ' || session || '.' || number || ' is a delivery of nothing'
	FROM turns
	WHERE kind = 'delivery' AND NOT EXISTS (SELECT 1 FROM sessions WHERE parent = session AND delivered_in = number)
UNION ALL SELECT 'delegation ' || d.id || ' has a result, and its child has not finished'
	FROM delegations d JOIN sessions s ON s.id = d.child_session_id WHERE d.result IS NOT NULL AND ` + isBusy + `
UNION ALL SELECT 'turn ' || t.session || '.' || t.number || ' ended before an earlier one'
	FROM turns t WHERE NOT t.` + isOpen + `
		AND EXISTS (SELECT 1 FROM turns WHERE session = t.session AND number < t.number AND ` + isOpen + `)`

// Check lists the records that break the rules that keep a result from being lost or delivered twice.
func (s *Store) Check(ctx context.Context) ([]string, error) {
	scan := func(row db.Row) (string, error) {
		var problem string
		err := row.Scan(&problem)
		return problem, err
	}
	problems, err := db.All(ctx, s.database, scan, brokenRules)
	if err != nil {
		return nil, fmt.Errorf("check the records of sessions: %w", err)
	}
	return problems, nil
}
