-- The F values of the live features.
SELECT feature_id, action_id, value FROM policy_values;
