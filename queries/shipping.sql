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
