package store

import (
	"context"
	"database/sql"
	"fmt"
)

// Changes notices commits to the database without reading any run.
type Changes struct{ conn *sql.Conn }

// Changes takes a connection for itself: SQLite counts them per connection.
func (s *Store) Changes(ctx context.Context) (*Changes, error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, fmt.Errorf("watch the queue: %w", err)
	}
	return &Changes{conn}, nil
}

// Version differs from the last call's if anything was committed since.
func (c *Changes) Version(ctx context.Context) (int64, error) {
	var version int64
	if err := c.conn.QueryRowContext(ctx, `PRAGMA data_version`).Scan(&version); err != nil {
		return 0, fmt.Errorf("look for changes to the queue: %w", err)
	}
	return version, nil
}

// Close gives the connection back.
func (c *Changes) Close() error {
	if err := c.conn.Close(); err != nil {
		return fmt.Errorf("stop watching the queue: %w", err)
	}
	return nil
}
