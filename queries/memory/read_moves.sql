-- The logged steps from tick :first on.
SELECT episode, state_id, action_id, reward, next_state_id, ending, nullif(next_mask, '')
FROM step WHERE tick >= :first ORDER BY tick;
