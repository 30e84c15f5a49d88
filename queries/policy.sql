-- name: count_table_states
-- How many states have ever been in the Q table.
SELECT count(*) AS states FROM table_state;

-- name: read_conditions
-- The conditions of all that is live, with a row for each member of a set.
SELECT feature_id, position, attribute_id, second_attribute_id, weight, op, value
FROM feature_lives JOIN feature_condition USING (feature_id)
LEFT JOIN derived_condition USING (feature_id, position)
WHERE live ORDER BY feature_id, position, member;

-- name: read_f_values
-- The F values of the live features.
SELECT feature_id, action_id, value FROM policy_values;

-- name: read_features
-- The live features and prohibitions.
SELECT feature_id, tier, pinned, forbidden_action_id
FROM feature_lives WHERE live AND role != 'ban' ORDER BY feature_id;

-- name: read_parameters
-- The learner's scalars.
SELECT name, value FROM parameters;

-- name: read_q_row
-- The Q-table row of the state with a digest.
SELECT action_id, contribution FROM q_values
WHERE state_id = (SELECT state_id FROM state WHERE digest = ?);

-- name: read_q_table
-- The whole Q table.
SELECT state_id, action_id, contribution FROM q_values;
