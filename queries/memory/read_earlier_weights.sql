-- The Q-table row of the state with :digest, as the step at :tick found it. `sga` rebuilds an open
-- episode's trace from these weights.
SELECT action_id, contribution, max(tick)
FROM state JOIN q_value USING (state_id)
WHERE digest = :digest AND tick < :tick
GROUP BY action_id;
