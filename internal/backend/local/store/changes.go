package store

import (
	"context"
	"database/sql"
)

// Changes notices commits to the database without reading any run.
type Changes struct{ conn *sql.Conn }

// Changes takes a connection for itself: SQLite counts them per connection.
func (s *Store) Changes(ctx context.Context) (*Changes, error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return &Changes{conn}, nil
}

// Version differs from the last call's if anything was committed since.
func (c *Changes) Version(ctx context.Context) (version int64, err error) {
	err = c.conn.QueryRowContext(ctx, `PRAGMA data_version`).Scan(&version)
	return version, err
}

// Close gives the connection back.
func (c *Changes) Close() error { return c.conn.Close() }
