-- +goose Up
CREATE TABLE delegations (
    seq               INTEGER PRIMARY KEY,
    id                TEXT    NOT NULL UNIQUE CHECK (id <> ''),
    parent_task_id    TEXT    NOT NULL,
    parent_session_id TEXT    NOT NULL, -- empty if the caller collects the result
    parent_agent      TEXT    NOT NULL,
    child_agent       TEXT    NOT NULL CHECK (child_agent <> ''),
    child_task_id     TEXT    NOT NULL UNIQUE CHECK (child_task_id <> ''),
    child_session_id  TEXT    NOT NULL,
    depth             INTEGER NOT NULL CHECK (depth >= 0),
    status            TEXT    NOT NULL CHECK (status IN ('dispatched', 'completed', 'delivered')),
    created_at        INTEGER NOT NULL, -- Unix nanoseconds
    updated_at        INTEGER NOT NULL CHECK (updated_at >= created_at),
    error             TEXT CHECK (error <> ''),
    result            TEXT,             -- JSON; last, because it can be long
    CHECK ((result IS NOT NULL) + (error IS NOT NULL) = (status <> 'dispatched'))
) STRICT;

-- Delivered records are not in this index, so their number costs recovery nothing.
CREATE INDEX delegations_undelivered ON delegations (parent_session_id, seq) WHERE status <> 'delivered';

-- +goose StatementBegin
CREATE TRIGGER delegations_only_go_forward BEFORE UPDATE OF status ON delegations
WHEN (old.status, new.status) NOT IN (VALUES ('dispatched', 'completed'), ('completed', 'delivered'))
BEGIN
    SELECT RAISE(ABORT, 'a delegation goes from dispatched to completed to delivered');
END;
-- +goose StatementEnd
