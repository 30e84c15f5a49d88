-- The whole Q table.
SELECT state_id, action_id, contribution FROM q_values;
