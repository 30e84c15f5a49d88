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

-- name: read_supporting_rules
-- The conditions of every rule that a baseline or a trial policy has used.
SELECT feature_id, position, attribute_id, second_attribute_id, weight, op, value
FROM feature_condition LEFT JOIN derived_condition USING (feature_id, position)
WHERE feature_id IN (SELECT feature_id FROM feature WHERE tier < 0)
ORDER BY feature_id, position, member;

-- name: list_supporting_rules
-- Those rules, the one without conditions included.
SELECT feature_id FROM feature WHERE tier < 0;

-- name: read_baseline_conditions
-- The conditions of the baseline's rules.
SELECT feature_id, position, attribute_id, second_attribute_id, weight, op, value
FROM feature_condition LEFT JOIN derived_condition USING (feature_id, position)
WHERE feature_id IN (SELECT rule_id FROM baseline_rules) ORDER BY feature_id, position, member;

-- name: read_baseline_rules
-- The values of the baseline's rules.
SELECT rule_id, value FROM baseline_rules ORDER BY rule_id;

-- name: read_baseline_waves
-- The baseline's waves, with a row for each of their attributes.
SELECT * FROM baseline_waves ORDER BY wave, attribute_id;

-- name: read_turn
-- The turn in which a step falls.
SELECT * FROM turn LEFT JOIN turn_draft USING (tick) WHERE tick < :tick ORDER BY tick DESC LIMIT 1;

-- name: find_drafting_stretch
-- A stretch before a step that was written by a version of `fitted` which makes drafts.
SELECT stretch_id FROM stretch, run WHERE learner = 'fitted' AND version >= 3 AND tick < :tick;

-- name: read_trial_rule
-- The condition of a trial policy.
SELECT feature_id, position, attribute_id, second_attribute_id, weight, op, value
FROM feature_condition LEFT JOIN derived_condition USING (feature_id, position)
WHERE feature_id = :feature_id;
