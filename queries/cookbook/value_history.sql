-- How did the values of feature :feature change?
SELECT tick, action_name, value, support, standard_error FROM feature_value_history
WHERE feature_id = :feature ORDER BY tick, action;
