-- Which features speak for or against the action named :action? The advantage is over the best
-- other action.
WITH every_value AS MATERIALIZED (
    SELECT feature_id, features.rule, actions.action_name, coalesce(value, 0) AS value
    FROM features CROSS JOIN actions LEFT JOIN policy_values USING (feature_id, action_id)
)
SELECT feature_id, this.rule, this.value, this.value - max(other.value) AS advantage
FROM every_value AS this JOIN every_value AS other USING (feature_id)
WHERE this.action_name = CAST(:action AS TEXT) AND other.action_name != this.action_name
GROUP BY feature_id ORDER BY advantage DESC, feature_id;
