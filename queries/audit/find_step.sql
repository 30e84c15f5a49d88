-- What one logged step saw, did and earned.
SELECT tick, state_id, action_id, nullif(mask, ''), chooser, reward
FROM step
WHERE tick = (SELECT first_tick + :step - 1 FROM episode WHERE episode = :episode)
    AND episode = :episode AND tick <= (SELECT tick FROM horizon);
