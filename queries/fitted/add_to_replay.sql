-- Take the steps from tick :first to tick :last into the replay, unless they are held out, and then
-- drop steps until at most :size stay. This is priority sampling: rare outcomes are dropped last, and
-- what stays does not depend on how many steps are taken at a time.
CREATE TEMP VIEW IF NOT EXISTS fitted_steps AS
SELECT
    step.*, level, weight,
    -- The stratum is whether the step terminated, and its reward's sign and power of two.
    2 * sign(reward) * CAST(1100.5 + coalesce(ln(abs(reward)), 0) / ln(2) AS INTEGER) + (ending = 1)
        AS stratum,
    -- Neighbouring steps of an episode share a lot, so that they stay or go together.
    lot, ((episode * 65537 + tick / 16) % 2147483647 * 1103515245 + 12345) % 2147483647 AS hash
FROM step LEFT JOIN step_adjustment USING (tick)
WHERE NOT EXISTS (SELECT 1 FROM source_row WHERE tick = step.tick AND held_out);

INSERT INTO replay
WITH counted AS (
    SELECT *, sqrt(
        (coalesce(steps, 0) + row_number() OVER (PARTITION BY stratum ORDER BY tick)) * 1.0 / tick
    ) AS commonness
    FROM fitted_steps LEFT JOIN replay_stratum USING (stratum) WHERE tick BETWEEN :first AND :last
)
SELECT
    tick, iif(chooser = 3 OR tick IN (SELECT tick FROM late_step), 0, tick),
    -- A visit is an episode, or 100 steps of a long one. Episodes of one seed are one visit.
    (coalesce((
        SELECT seed_episode FROM turn_draft WHERE tick < counted.tick ORDER BY tick DESC LIMIT 1
    ), episode) << 24) + (tick - (SELECT first_tick FROM episode WHERE episode = counted.episode)) / 100,
    state_id, mask, action_id, reward, iif(ending = 1, state_id, next_state_id),
    iif(ending = 1, mask, next_mask), ending, coalesce(level, 0), coalesce(weight, 1), commonness,
    commonness * coalesce(lot, hash * hash % 2147483629 / 2147483629.0)
FROM counted ORDER BY tick;

INSERT INTO replay_stratum
SELECT stratum, count(*) FROM fitted_steps WHERE tick BETWEEN :first AND :last GROUP BY stratum
ON CONFLICT DO UPDATE SET steps = steps + excluded.steps;

DELETE FROM replay WHERE tick IN (
    SELECT tick FROM replay ORDER BY rank DESC, tick LIMIT max((SELECT count(*) FROM replay) - :size, 0)
);
