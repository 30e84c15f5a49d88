-- Which features speak for or against the action named :action? The advantage is the feature's own,
-- over the best other action. `first_choice` is how often the whole policy then puts it first.
WITH every_value AS MATERIALIZED (
    SELECT feature_id, features.rule, actions.action_name, coalesce(value, 0) AS value
    FROM features CROSS JOIN actions LEFT JOIN policy_values USING (feature_id, action_id)
),
chosen AS MATERIALIZED (
    SELECT feature_id, total(steps * (action_name = CAST(:action AS TEXT))) / sum(steps) AS first_choice
    FROM sampled_choices JOIN actions USING (action_id) GROUP BY feature_id
)
SELECT feature_id, this.rule, this.value, this.value - max(other.value) AS advantage, first_choice
FROM every_value AS this JOIN every_value AS other USING (feature_id) LEFT JOIN chosen USING (feature_id)
WHERE this.action_name = CAST(:action AS TEXT) AND other.action_name != this.action_name
GROUP BY feature_id ORDER BY advantage DESC, feature_id;
