-- Which features and values were published after episode :episode? This is `as_of` in plain SQL.
WITH moment AS MATERIALIZED (
    SELECT last_tick, coalesce((
        SELECT iif(draft_id IS NULL, policy_tick, NULL) FROM contests
        WHERE promoted AND tick <= last_tick ORDER BY contest_id DESC LIMIT 1
    ), last_tick) AS policy_tick
    FROM episodes WHERE episode = :episode
),
latest AS (
    -- With max(), SQLite takes the other columns from the row that has the maximum.
    SELECT feature_id, action, action_name, value, max(tick)
    FROM feature_value_history, moment WHERE tick <= policy_tick
    GROUP BY feature_id, action
)
SELECT feature_id, rule, action_name, value
FROM latest JOIN feature_lives USING (feature_id), moment
WHERE arity > 0 AND value IS NOT NULL AND (removed_tick IS NULL OR removed_tick > last_tick)
ORDER BY feature_id, action;
