-- +goose Up

-- The account in ledger.db that has a target's cap of one kind. The target '' stands for the last working command.
CREATE TABLE bindings (
    target  TEXT    NOT NULL,
    kind    INTEGER NOT NULL,
    account TEXT    NOT NULL,
    PRIMARY KEY (target, kind)
) STRICT, WITHOUT ROWID;

-- What ledger.db has no column for.
CREATE TABLE grants (
    account    TEXT    NOT NULL,
    kind       INTEGER NOT NULL,
    by_default INTEGER NOT NULL,
    fell_short INTEGER NOT NULL,
    PRIMARY KEY (account, kind)
) STRICT, WITHOUT ROWID;

-- What a launch has lately used. The role '' stands for all roles, and a mean of 0 samples came from earlier results.
CREATE TABLE prices (
    profile TEXT    NOT NULL,
    role    TEXT    NOT NULL,
    kind    INTEGER NOT NULL,
    samples INTEGER NOT NULL,
    mean    REAL    NOT NULL,
    PRIMARY KEY (profile, role, kind)
) STRICT, WITHOUT ROWID;
