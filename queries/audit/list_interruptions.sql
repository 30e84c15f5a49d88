-- All that happened between two steps up to the tick :last, in the order in which it happened.
WITH interruptions AS (
    SELECT
        CAST(tick AS INTEGER) AS tick, finished_episodes, steering_id AS position, verb, feature_id,
        rule, forbidden_action_id, reason
    FROM steering JOIN feature USING (feature_id)
    UNION ALL
    SELECT first_tick + steps - 1, episode, 0, 'abandon', NULL, NULL, NULL, NULL
    FROM episode WHERE ending = 3
)
SELECT tick, verb, feature_id, rule, forbidden_action_id, reason
FROM interruptions WHERE tick <= :last
ORDER BY tick, finished_episodes, position;
