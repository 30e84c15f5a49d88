-- A feature's published values, at first and at :checkpoints evenly spaced times up to their last
-- change. Each has the tick of its publication. The view feature_value_history has every change.
WITH RECURSIVE span AS MATERIALIZED (
    SELECT min(tick) AS first, max(tick) AS last FROM f_value
    WHERE feature_id = :feature_id AND tick <= (SELECT tick FROM policy_horizon)
),
counter (number) AS (SELECT 0 UNION ALL SELECT number + 1 FROM counter WHERE number < :checkpoints),
changes AS MATERIALIZED (
    SELECT DISTINCT (
        SELECT max((
            SELECT max(tick) FROM f_value
            WHERE feature_id = :feature_id AND action_id = actions.action_id
                AND tick <= first + (last - first) * number * 1.0 / :checkpoints
        ))
        FROM actions
    ) AS tick
    FROM span, counter
),
-- Format 2 wrote a draft's values at once. They count only as they stood in the next published draft.
checkpoints AS MATERIALIZED (
    SELECT DISTINCT
        coalesce(publications.tick, changes.tick) AS tick,
        coalesce(policy_tick, changes.tick) AS written_tick
    FROM changes LEFT JOIN publications
        ON publications.tick > 0 AND changes.tick > after_tick AND changes.tick <= policy_tick
    WHERE NOT EXISTS (
        SELECT 1 FROM feature_event
        WHERE feature_id = :feature_id AND kind = 'removed' AND tick <= policy_tick
    )
)
SELECT
    coalesce(
        (SELECT episode FROM step WHERE step.tick = CAST(checkpoints.tick AS INTEGER)),
        (SELECT max(episode) FROM episode WHERE first_tick <= checkpoints.tick),
        0
    ) AS episode,
    checkpoints.tick, actions.action_id, action, action_name, value, support, standard_error
FROM checkpoints CROSS JOIN actions
CROSS JOIN f_value ON feature_id = :feature_id AND f_value.action_id = actions.action_id
    AND f_value.tick = (
        SELECT max(tick) FROM f_value
        WHERE feature_id = :feature_id AND action_id = actions.action_id
            AND tick <= written_tick
    )
ORDER BY checkpoints.tick, actions.action_id;
