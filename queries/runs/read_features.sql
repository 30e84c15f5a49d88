-- On a run: its live features in the order of their birth, each with the action whose value is
-- furthest from 0.
WITH ranked AS (
    SELECT
        feature_id, action_name, value,
        row_number() OVER (PARTITION BY feature_id ORDER BY abs(value) DESC, action) AS place
    FROM feature_values
)
SELECT features.feature_id, rule, arity, gain_ratio, born_episode, action_name, value
FROM features LEFT JOIN ranked ON ranked.feature_id = features.feature_id AND place = 1
ORDER BY features.feature_id;
