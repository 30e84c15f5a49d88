-- The logged steps from tick :first on. What came before the first of them is not known, so they
-- begin with a whole episode if one starts within :slack steps.
WITH beginning AS (
    SELECT coalesce(min(first_tick), :first) AS tick FROM episode
    WHERE episode BETWEEN (SELECT episode FROM step WHERE tick = :first)
            AND (SELECT episode + 1 FROM step WHERE tick = :first)
        AND first_tick BETWEEN :first AND :first + :slack
)
SELECT episode, state_id, action_id, reward, next_state_id, ending, nullif(next_mask, '')
FROM step WHERE tick >= (SELECT tick FROM beginning) ORDER BY tick;
