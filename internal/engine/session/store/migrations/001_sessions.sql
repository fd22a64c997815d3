-- +goose Up
CREATE TABLE trees (
    id      TEXT PRIMARY KEY,            -- its root session
    run     TEXT    NOT NULL,            -- empty outside an analysis
    scope   TEXT    NOT NULL,
    -- The rest is for a tree outside an analysis.
    workers INTEGER NOT NULL DEFAULT 0,
    timeout INTEGER NOT NULL DEFAULT 0,
    calls   INTEGER NOT NULL DEFAULT 0,  -- how often a command has asked for a driver
    served  INTEGER NOT NULL DEFAULT 0 CHECK (served <= calls),
    stuck   TEXT    NOT NULL DEFAULT '', -- the code of the halt with which the last driver left
    plan    TEXT    NOT NULL DEFAULT '{}'
) STRICT;
CREATE INDEX trees_by_run ON trees (run);
CREATE INDEX trees_unfinished ON trees (id) WHERE calls > served OR stuck <> '';

CREATE TABLE sessions (
    seq          INTEGER PRIMARY KEY,
    id           TEXT    NOT NULL UNIQUE,
    tree         TEXT    NOT NULL REFERENCES trees ON DELETE CASCADE,
    parent       TEXT    NOT NULL,           -- empty for a root
    parent_turn  INTEGER NOT NULL,
    delegation   TEXT    NOT NULL,           -- empty unless it was delegated asynchronously
    delivered_in INTEGER NOT NULL DEFAULT 0, -- the parent's turn that carries its result
    agent        TEXT    NOT NULL,
    profile      TEXT    NOT NULL,
    depth        INTEGER NOT NULL,
    folder       TEXT    NOT NULL,
    halt_code    TEXT    NOT NULL DEFAULT '',
    halt_reason  TEXT    NOT NULL DEFAULT '',
    created_at   INTEGER NOT NULL,
    CHECK (delivered_in = 0 OR (delegation <> '' AND delivered_in > parent_turn))
) STRICT;
CREATE INDEX sessions_by_tree ON sessions (tree);
CREATE INDEX sessions_by_parent ON sessions (parent, delivered_in);

CREATE TABLE turns (
    session TEXT    NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    number  INTEGER NOT NULL CHECK (number > 0),
    kind    TEXT    NOT NULL CHECK (kind IN ('prompt', 'delivery')),
    attempt INTEGER NOT NULL,
    status  TEXT    NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'answered', 'failed', 'cancelled', 'attention')),
    excused INTEGER NOT NULL DEFAULT 0,
    ending  TEXT    NOT NULL DEFAULT '{}', -- the turn's outcome without its reply, as JSON
    prompt  TEXT    NOT NULL,              -- empty for a delivery, which is made from its delegations
    reply   TEXT    NOT NULL DEFAULT '',
    PRIMARY KEY (session, number),
    CHECK (status <> CASE kind WHEN 'prompt' THEN 'attention' ELSE 'failed' END)
) STRICT;
