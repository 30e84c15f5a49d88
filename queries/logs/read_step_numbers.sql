-- The steps from tick :first to tick :last. A step from an environment has no source row.
SELECT
    episode, state_id, action_id, probability, reward, next_state_id, ending,
    source_row.tick IS NOT NULL AS logged, coalesce(held_out, 0) AS held_out, mask, next_mask
FROM step LEFT JOIN source_row USING (tick)
WHERE tick BETWEEN :first AND :last
ORDER BY tick;
