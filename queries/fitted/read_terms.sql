-- The terms of the last round.
SELECT feature_id, action_id FROM fitted_term ORDER BY feature_id, action_id;
