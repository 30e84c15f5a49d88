-- Why a step cannot be found: the last episode, the length of the one asked for, and whether the
-- step lies below the retention watermark.
WITH begun AS NOT MATERIALIZED (
    SELECT episode, first_tick, CAST(min(steps, horizon.tick - first_tick + 1) AS INTEGER) AS steps
    FROM episode, horizon WHERE first_tick <= horizon.tick
)
SELECT
    coalesce((SELECT episode FROM begun ORDER BY episode DESC LIMIT 1), 0),
    coalesce((SELECT steps FROM begun WHERE episode = :episode), 0),
    (SELECT first_tick + :step - 1 FROM begun WHERE episode = :episode) < first_kept_tick
FROM run;
