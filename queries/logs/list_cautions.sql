-- Where an action is not recommended, the widest regions first.
SELECT action_name AS action, rule AS "where", rows, action_rows
FROM cautions ORDER BY rows DESC, feature_id;
