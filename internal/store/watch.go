package store

import (
	"context"
	"database/sql"
)

// Watch notices commits to the database without reading any run.
type Watch struct{ conn *sql.Conn }

// Watch takes a connection for itself: SQLite counts changes per connection.
func (s *Store) Watch(ctx context.Context) (*Watch, error) {
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	return &Watch{conn}, nil
}

// Version differs from the last call's if anything was committed since.
func (w *Watch) Version(ctx context.Context) (version int64, err error) {
	err = w.conn.QueryRowContext(ctx, `PRAGMA data_version`).Scan(&version)
	return version, err
}

// Close gives the connection back.
func (w *Watch) Close() error { return w.conn.Close() }
