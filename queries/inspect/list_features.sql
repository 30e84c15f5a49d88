-- The live features, those that matter most first. The best action is the policy's most frequent
-- first choice where the rule holds, and the worst its least frequent. Each has the feature's own
-- value beside it. A rule that no sampled step shows has neither. A rule list keeps no steps, and
-- there a feature's one highest value names the action of its line.
WITH tallies AS MATERIALIZED (
    SELECT feature_id, action_id, sum(steps) AS steps, count(*) AS situations
    FROM sampled_choices GROUP BY feature_id, action_id
),
every_value AS MATERIALIZED (
    SELECT feature_id, action_id, actions.action_name, coalesce(value, 0) AS value
    FROM features CROSS JOIN actions LEFT JOIN policy_values USING (feature_id, action_id)
),
ranked AS (
    SELECT
        *, count(*) OVER (PARTITION BY feature_id, value) = 1 AS is_alone,
        row_number() OVER (
            PARTITION BY feature_id ORDER BY steps DESC, situations DESC, value DESC, action_id
        ) AS from_best,
        row_number() OVER (
            PARTITION BY feature_id ORDER BY steps, situations, value, action_id DESC
        ) AS from_worst
    FROM every_value LEFT JOIN tallies USING (feature_id, action_id)
),
ends AS (
    SELECT
        feature_id, max(value) - min(value) AS spread, total(steps) AS steps,
        max(from_best = 1 AND (steps NOTNULL OR learner = 'simplified' AND is_alone)) AS is_known,
        max(action_name) FILTER (WHERE from_best = 1) AS best_action,
        max(value) FILTER (WHERE from_best = 1) AS best_value,
        max(action_name) FILTER (WHERE from_worst = 1) AS worst_action,
        max(value) FILTER (WHERE from_worst = 1) AS worst_value
    FROM ranked, run GROUP BY feature_id
)
SELECT
    feature_id, rule, iif(is_known, best_action, NULL) AS best_action,
    iif(is_known, best_value, NULL) AS best_value, iif(is_known, worst_action, NULL) AS worst_action,
    iif(is_known, worst_value, NULL) AS worst_value, arity, gain_ratio, born_episode
FROM features JOIN ends USING (feature_id)
ORDER BY tier, spread * steps DESC, spread DESC, feature_id;
