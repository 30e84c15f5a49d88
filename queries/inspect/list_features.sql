-- The live features, each with its best and worst action. Those that matter most come first.
WITH ranked AS (
    SELECT
        feature_id, actions.action_name, coalesce(value, 0) AS value,
        row_number() OVER (
            PARTITION BY feature_id ORDER BY coalesce(value, 0) DESC, action_id
        ) AS from_best,
        row_number() OVER (
            PARTITION BY feature_id ORDER BY coalesce(value, 0), action_id DESC
        ) AS from_worst
    FROM features CROSS JOIN actions LEFT JOIN policy_values USING (feature_id, action_id)
)
SELECT
    feature_id, rule, best.action_name AS best_action, best.value AS best_value,
    worst.action_name AS worst_action, worst.value AS worst_value, arity, gain_ratio, born_episode
FROM features
JOIN ranked AS best USING (feature_id)
JOIN ranked AS worst USING (feature_id)
WHERE best.from_best = 1 AND worst.from_worst = 1
ORDER BY tier, best.value - worst.value DESC, feature_id;
