-- Take the steps from tick :first to tick :last into the sample, unless they are held out.
CREATE TEMP TABLE IF NOT EXISTS new_steps (
    action_id INTEGER, state_id INTEGER, next_state_id INTEGER, next_mask TEXT, stratum INTEGER,
    reward REAL, lot REAL, weight REAL, level REAL
);

INSERT INTO new_steps
WITH hashed AS (
    SELECT *, (tick * 1103515245 + 12345) % 2147483647 AS hash
    FROM step LEFT JOIN step_adjustment USING (tick)
    WHERE tick BETWEEN :first AND :last
        AND NOT EXISTS (SELECT 1 FROM source_row WHERE tick = step.tick AND held_out)
)
SELECT
    action_id, state_id, iif(ending = 1, state_id, next_state_id), iif(ending = 1, '', next_mask),
    -- The stratum is whether the step terminated, and the sign and power of two of how far its
    -- reward is from the :usual one.
    2 * sign(reward - :usual) * CAST(1100.5 + coalesce(ln(abs(reward - :usual)), 0) / ln(2) AS INTEGER)
        + (ending = 1),
    reward - coalesce(level, 0), coalesce(lot, hash * hash % 2147483629 / 2147483629.0),
    coalesce(weight, 1.0), level
FROM hashed ORDER BY tick;

INSERT INTO sample_stratum
SELECT stratum, count(*), 1.0 FROM new_steps GROUP BY stratum
ON CONFLICT DO UPDATE SET steps = steps + excluded.steps;

-- Welford's update, a step at a time in the order of the log, so that no query plan can change it.
INSERT INTO sample
SELECT action_id, state_id, next_state_id, next_mask, stratum, 1, reward, 0.0, lot, weight,
    coalesce(level, 0), level IS NOT NULL
FROM new_steps ORDER BY rowid
ON CONFLICT DO UPDATE SET
    steps = steps + 1,
    adjusted_steps = adjusted_steps + excluded.adjusted_steps,
    mean_weight = mean_weight + (excluded.mean_weight - mean_weight) / (steps + 1),
    mean_level = mean_level
        + (excluded.mean_level - mean_level) / (steps * mean_weight / excluded.mean_weight + 1),
    mean_reward = mean_reward
        + (excluded.mean_reward - mean_reward) / (steps * mean_weight / excluded.mean_weight + 1),
    reward_scatter = reward_scatter
        + (excluded.mean_reward - mean_reward) * (excluded.mean_reward - mean_reward)
        * steps * mean_weight / (steps * mean_weight / excluded.mean_weight + 1),
    lot = min(lot, excluded.lot);

DELETE FROM new_steps;

-- Lower the keep rates until at most :size rows stay. A stratum's rate falls as the square root of
-- its size, so rare outcomes are kept whole for longest.
UPDATE sample_stratum SET keep_rate = min(keep_rate, bound.cut / sqrt(steps))
FROM (
    SELECT lot * sqrt(sample_stratum.steps) AS cut
    FROM sample CROSS JOIN sample_stratum USING (stratum)
    WHERE lot < keep_rate AND (SELECT count(*) FROM sample) > :size
    ORDER BY cut LIMIT 1 OFFSET :size
) AS bound;

DELETE FROM sample
WHERE lot >= (SELECT keep_rate FROM sample_stratum WHERE stratum = sample.stratum);
