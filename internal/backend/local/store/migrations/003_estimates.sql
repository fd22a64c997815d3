-- +goose Up
-- The totals count estimates and a subscription's overage too. No earlier run has any.
ALTER TABLE totals ADD COLUMN estimated_usd REAL NOT NULL DEFAULT 0;
ALTER TABLE totals ADD COLUMN estimated_tokens INTEGER NOT NULL DEFAULT 0;
ALTER TABLE totals ADD COLUMN overage INTEGER NOT NULL DEFAULT 0;

DROP TRIGGER tally;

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
        new.sign * ifnull(new.usage ->> 'notional', 0),
        new.sign * ifnull(new.usage ->> 'reused', 0),
        new.sign * ifnull(new.usage ->> 'saved_usd', 0),
        new.sign * ifnull(new.usage ->> 'estimated_usd', 0),
        new.sign * ifnull(new.usage ->> 'estimated_tokens', 0),
        new.sign * ifnull(new.usage ->> 'overage', 0))
    ON CONFLICT DO UPDATE SET runs = runs + excluded.runs, usd = usd + excluded.usd,
        input_tokens = input_tokens + excluded.input_tokens,
        output_tokens = output_tokens + excluded.output_tokens,
        cache_read_tokens = cache_read_tokens + excluded.cache_read_tokens,
        cache_write_tokens = cache_write_tokens + excluded.cache_write_tokens,
        cost_unknown = cost_unknown + excluded.cost_unknown,
        tokens_unknown = tokens_unknown + excluded.tokens_unknown,
        notional = notional + excluded.notional,
        reused = reused + excluded.reused,
        saved_usd = saved_usd + excluded.saved_usd,
        estimated_usd = estimated_usd + excluded.estimated_usd,
        estimated_tokens = estimated_tokens + excluded.estimated_tokens,
        overage = overage + excluded.overage;
END;
-- +goose StatementEnd
