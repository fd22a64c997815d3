-- +goose Up

-- What one intake recorded for all its targets, as a job.Plan.
CREATE TABLE plans (
    id   INTEGER PRIMARY KEY,
    plan TEXT NOT NULL
) STRICT;

CREATE TABLE runs (
    seq      INTEGER PRIMARY KEY,
    id       TEXT    NOT NULL UNIQUE,
    plan     INTEGER NOT NULL REFERENCES plans,
    method   TEXT    NOT NULL,
    identity TEXT    NOT NULL,
    target   TEXT    NOT NULL,
    -- Only the latest run of a target and method speaks for it; the others are history.
    latest   INTEGER NOT NULL DEFAULT 1,

    status TEXT NOT NULL DEFAULT 'pending' CHECK (status IN
        ('pending', 'running', 'current', 'published', 'integrated', 'local', 'stopped', 'failed', 'attention')),
    code   TEXT NOT NULL DEFAULT '',
    reason TEXT NOT NULL DEFAULT '',

    -- The shift that works on the run, whether it may still claim it, and how soon.
    shift  INTEGER NOT NULL,
    ready  INTEGER NOT NULL DEFAULT 1,
    rank   INTEGER NOT NULL,
    queued INTEGER NOT NULL,

    entry     INTEGER NOT NULL DEFAULT 0,
    grants    INTEGER NOT NULL DEFAULT 0,
    allocated INTEGER NOT NULL DEFAULT 0,
    slot      INTEGER NOT NULL DEFAULT 0,
    started   INTEGER NOT NULL DEFAULT 0,
    ended     INTEGER NOT NULL DEFAULT 0,

    revision    TEXT    NOT NULL DEFAULT '',
    read_params INTEGER NOT NULL DEFAULT 0,
    usage       TEXT    NOT NULL DEFAULT '{}',
    audit       TEXT    NOT NULL DEFAULT '',
    -- The earlier run whose outcome made this one needless.
    origin      TEXT    NOT NULL DEFAULT '',

    integration TEXT NOT NULL DEFAULT '' CHECK (integration IN ('', 'withheld', 'waiting', 'refused', 'done')),
    git_commit  TEXT NOT NULL DEFAULT '',

    clean_due INTEGER NOT NULL,
    cleaned   INTEGER NOT NULL DEFAULT 0,

    CHECK (status <> 'integrated' OR integration = 'done'),
    CHECK (status <> 'published' OR integration IN ('withheld', 'waiting', 'refused'))
) STRICT;

CREATE UNIQUE INDEX runs_latest ON runs (identity, method) WHERE latest;
CREATE INDEX runs_history ON runs (identity, method) WHERE NOT latest;
CREATE INDEX runs_by_status ON runs (status) WHERE latest;
CREATE INDEX runs_local ON runs (method) WHERE status = 'local';
CREATE INDEX runs_claimable ON runs (shift, rank) WHERE latest AND ready AND status = 'pending';
CREATE INDEX runs_unintegrated ON runs (integration) WHERE integration IN ('waiting', 'refused');
CREATE INDEX runs_to_clean ON runs (seq) WHERE clean_due AND status IN ('integrated', 'local');

-- A shift is one controller's time at work. There is only ever the last one.
CREATE TABLE shift (
    number INTEGER NOT NULL,
    jobs   INTEGER NOT NULL,
    paused TEXT    NOT NULL
) STRICT;
INSERT INTO shift VALUES (0, 0, '');

-- Sums over the latest runs, so that a summary reads no run.
CREATE TABLE totals (
    shift              INTEGER NOT NULL,
    status             TEXT    NOT NULL,
    runs               INTEGER NOT NULL,
    usd                REAL    NOT NULL,
    input_tokens       INTEGER NOT NULL,
    output_tokens      INTEGER NOT NULL,
    cache_read_tokens  INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    cost_unknown       INTEGER NOT NULL,
    tokens_unknown     INTEGER NOT NULL,
    notional           INTEGER NOT NULL,
    PRIMARY KEY (shift, status)
) STRICT, WITHOUT ROWID;

-- Inserting into this view adds a run to the totals (sign 1) or takes it out (-1).
CREATE VIEW tally (sign, shift, status, usage) AS SELECT 0, 0, '', '';

-- +goose StatementBegin
CREATE TRIGGER tally INSTEAD OF INSERT ON tally BEGIN
    INSERT INTO totals VALUES (new.shift, new.status, new.sign,
        new.sign * ifnull(new.usage ->> 'known_usd', 0),
        new.sign * ifnull(new.usage ->> 'input_tokens', 0),
        new.sign * ifnull(new.usage ->> 'output_tokens', 0),
        new.sign * ifnull(new.usage ->> 'cache_read_tokens', 0),
        new.sign * ifnull(new.usage ->> 'cache_write_tokens', 0),
        new.sign * ifnull(new.usage ->> 'cost_unknown', 0),
        new.sign * ifnull(new.usage ->> 'tokens_unknown', 0),
        new.sign * ifnull(new.usage ->> 'notional', 0))
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, usd = usd + excluded.usd,
        input_tokens = input_tokens + excluded.input_tokens,
        output_tokens = output_tokens + excluded.output_tokens,
        cache_read_tokens = cache_read_tokens + excluded.cache_read_tokens,
        cache_write_tokens = cache_write_tokens + excluded.cache_write_tokens,
        cost_unknown = cost_unknown + excluded.cost_unknown,
        tokens_unknown = tokens_unknown + excluded.tokens_unknown,
        notional = notional + excluded.notional;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER run_added AFTER INSERT ON runs BEGIN
    INSERT INTO tally VALUES (1, new.shift, new.status, new.usage);
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER run_changed AFTER UPDATE OF latest, shift, status, usage ON runs BEGIN
    INSERT INTO tally SELECT -1, old.shift, old.status, old.usage WHERE old.latest;
    INSERT INTO tally SELECT 1, new.shift, new.status, new.usage WHERE new.latest;
END;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE TRIGGER run_deleted AFTER DELETE ON runs WHEN old.latest BEGIN
    INSERT INTO tally VALUES (-1, old.shift, old.status, old.usage);
END;
-- +goose StatementEnd
