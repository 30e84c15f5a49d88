-- Each live feature's values with their evidence, the best action first.
SELECT feature_id, action_name, value, standard_error, support
FROM policy_values ORDER BY feature_id, value DESC, action_id;
