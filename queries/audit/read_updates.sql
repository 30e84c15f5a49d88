-- The last :listed changes of a feature's values, each with the step after which it was made.
WITH latest AS MATERIALIZED (
    SELECT * FROM feature_value_history WHERE feature_id = :feature_id
    ORDER BY tick DESC LIMIT :listed
)
SELECT
    episode, step.tick - first_tick + 1 AS step, state_id, reward, action_name, value, support,
    standard_error
FROM latest LEFT JOIN step USING (tick) LEFT JOIN episode USING (episode)
ORDER BY latest.tick, action;
