-- A run's steps as a log for another. An episode that is open or was abandoned ends as truncated.
SELECT
    tick AS row, state_id AS state, action_id AS action, nullif(probability, 0) AS probability,
    reward, next_state_id AS next_state,
    iif(step.ending = 0 AND tick = first_tick + steps - 1, 2, step.ending) AS ending,
    nullif(mask, '') AS mask, nullif(next_mask, '') AS next_mask
FROM step JOIN episode USING (episode)
ORDER BY tick;
