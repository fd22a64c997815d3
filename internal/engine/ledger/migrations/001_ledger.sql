-- +goose Up
CREATE TABLE accounts (
    name         TEXT PRIMARY KEY,
    max_usd      REAL    NOT NULL DEFAULT 0, -- 0 is no cap
    max_run_usd  REAL    NOT NULL DEFAULT 0,
    max_tokens   INTEGER NOT NULL DEFAULT 0,
    wait_until   INTEGER NOT NULL DEFAULT 0, -- Unix nanoseconds; 0 waits out any hold
    spent_usd    REAL    NOT NULL DEFAULT 0,
    spent_tokens INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;

CREATE TABLE charges (
    run    TEXT    NOT NULL,
    launch TEXT    NOT NULL,
    usd    REAL    NOT NULL,
    tokens INTEGER NOT NULL,
    PRIMARY KEY (run, launch)
) STRICT, WITHOUT ROWID;

CREATE TABLE holds (
    profile TEXT PRIMARY KEY,
    message TEXT    NOT NULL,
    renewed INTEGER NOT NULL, -- when a launch last met the limit
    until   INTEGER NOT NULL,
    backoff INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The last hold of each profile that was lifted.
CREATE TABLE lifts (
    profile TEXT PRIMARY KEY,
    backoff INTEGER NOT NULL,
    at      INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
