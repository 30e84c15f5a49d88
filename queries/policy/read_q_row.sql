-- The Q-table row of the state with a digest.
SELECT action_id, contribution FROM q_values
WHERE state_id = (SELECT state_id FROM state WHERE digest = ?);
