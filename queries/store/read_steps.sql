-- The logged steps from tick :first to tick :last.
SELECT
    tick, episode, tick - first_tick + 1, state_id, action_id, probability, reward, next_state_id,
    step.ending, chooser, nullif(mask, ''), nullif(next_mask, '')
FROM step JOIN episode USING (episode)
WHERE tick BETWEEN :first AND :last ORDER BY tick;
