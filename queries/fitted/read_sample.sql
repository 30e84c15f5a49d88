-- The sample by action and state. A row's weight is its steps over its chance of having stayed,
-- scaled so that a single step of the commonest outcome weighs 1. Termination is next state 0.
SELECT
    action_id, state_id, iif(stratum & 1, 0, next_state_id), sample.steps, mean_reward, reward_scatter,
    sample.steps / (1 - pow(1 - keep_rate, sample.steps))
        * (SELECT min(keep_rate) FROM sample_stratum),
    next_mask
FROM sample CROSS JOIN sample_stratum USING (stratum)
ORDER BY action_id, state_id, next_state_id, next_mask, stratum;
