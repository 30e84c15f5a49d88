-- name: read_way
-- Whether the published policy samples, how boldly its draft drew actions in training, and the
-- column in which the last log listed each row's allowed actions. A rule list has its original's.
WITH drawing AS (
    SELECT name, (
        SELECT value FROM parameter
        WHERE name = wanted.name AND tick <= (SELECT tick FROM policy_horizon)
        ORDER BY tick DESC LIMIT 1
    ) AS value
    FROM (SELECT 'temperature' AS name UNION ALL SELECT 'epsilon') AS wanted
)
SELECT
    sampled,
    (SELECT total(value) FROM drawing WHERE name = 'temperature') AS temperature,
    (SELECT total(value) FROM drawing WHERE name = 'epsilon') AS epsilon,
    coalesce((
        SELECT value FROM log_role WHERE role = 'allowed'
            AND source_id = (SELECT max(source_id) FROM log_role JOIN logs USING (source_id))
    ), (SELECT value FROM list_role WHERE role = 'allowed')) AS offers
FROM published_policy;

-- name: find_last_state
-- The newest state at the horizon, or 0 if no step was taken. States are numbered as they are met.
SELECT CASE
    WHEN NOT EXISTS (SELECT 1 FROM episode WHERE first_tick <= (SELECT tick FROM horizon)) THEN 0
    WHEN (SELECT tick FROM horizon) >= (SELECT max(tick) FROM step)
        THEN (SELECT max(state_id) FROM state)
    ELSE (SELECT coalesce(max(state_id), 0) FROM step WHERE tick <= (SELECT tick FROM horizon))
END AS state_id;

-- name: sample_seen_values
-- The values of every :stride-th state up to the state :last.
WITH RECURSIVE sampled(state_id) AS (
    SELECT :last UNION ALL SELECT state_id - :stride FROM sampled WHERE state_id > :stride
)
SELECT DISTINCT attribute_id, value FROM sampled CROSS JOIN state_value USING (state_id);

-- name: read_seen_values
-- Those values of the states up to :last that may be news: they are not between :low and :high.
-- With a NULL :low every value is.
SELECT DISTINCT value FROM state_value
WHERE state_id <= :last AND attribute_id = :attribute
    AND (value BETWEEN :low AND :high) IS NOT TRUE;

-- name: find_steps_of_environment
-- The last step at the horizon, and the tick after which the environment of that step began.
WITH latest AS (
    SELECT coalesce(max(tick), 0) AS last FROM step WHERE tick <= (SELECT tick FROM horizon)
)
SELECT
    last,
    (
        SELECT CAST(coalesce(max(tick), 0) AS INTEGER) FROM setting_change
        WHERE name = 'env' AND tick < last
    ) AS start
FROM latest;

-- name: read_list_bounds
-- For a rule list whose original had masks of any kind: the actions that its environment always
-- allowed, and those that it ever did. Both are empty where the masks were no environment's.
SELECT always.value AS always, ever.value AS ever FROM list_role AS always, list_role AS ever
WHERE always.role = 'mask_always' AND ever.role = 'mask_ever';

-- name: read_list_masks
-- The masks that a rule list has from its original.
SELECT digest, mask FROM list_mask ORDER BY position;

-- name: find_masked_step
-- A step with a mask, after the tick :after and up to :last.
SELECT tick FROM step WHERE tick > :after AND tick <= :last AND mask != '' LIMIT 1;

-- name: count_masks_by_state
-- How often an environment gave each state each mask, after the tick :after and up to :last. That
-- includes a log which recorded an environment: it is no table, and so its columns have no roles.
WITH recordings AS (
    SELECT first_tick, last_tick FROM log_fit
    WHERE source_id NOT IN (SELECT source_id FROM log_role) AND (
        (SELECT environment FROM run) NOTNULL OR EXISTS (SELECT 1 FROM attribute WHERE path != '')
    )
),
counts AS (
    SELECT state_id, mask, count(*) AS steps FROM step
    WHERE tick > :after AND tick <= :last
        AND tick NOT IN (SELECT tick FROM decision_step)
        AND (
            chooser != 3
            OR EXISTS (SELECT 1 FROM recordings WHERE tick BETWEEN first_tick AND last_tick)
        )
    GROUP BY state_id, mask
)
SELECT state_id, digest, mask, steps FROM counts CROSS JOIN state USING (state_id);

-- name: list_masks
-- The distinct masks of the steps and the live decisions up to the horizon.
SELECT DISTINCT mask FROM step WHERE mask != '' AND tick <= (SELECT tick FROM horizon)
UNION
SELECT DISTINCT mask FROM decision WHERE mask != '' AND tick + 0.5 <= (SELECT tick FROM horizon);
