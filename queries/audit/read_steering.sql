-- One of the user's commands, as it can be given again.
SELECT verb, iif(verb = 'lift', feature_id, rule), action_name, reason
FROM steering JOIN feature USING (feature_id) LEFT JOIN actions ON action_id = forbidden_action_id
WHERE steering_id = :id;
