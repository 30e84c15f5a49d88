-- name: clear_visits
-- Make room for the visits as a changed automaton sees them.
DELETE FROM visits;
DELETE FROM answer_counts;
DELETE FROM question_counts;

-- name: keep_open_questions
-- Drop the questions that always had one answer, which can tell nothing apart, and list the visits
-- that remain. An observation left without a question is not ambiguous.
DELETE FROM futures
WHERE question IN (SELECT question FROM futures GROUP BY question HAVING min(answer) = max(answer));

SELECT DISTINCT visit FROM futures ORDER BY visit;

-- name: read_earlier_weights
-- The Q-table row of the state with :digest, as the step at :tick found it. `sga` rebuilds an open
-- episode's trace from these weights.
SELECT action_id, contribution, max(tick)
FROM state JOIN q_value USING (state_id)
WHERE digest = :digest AND tick < :tick
GROUP BY action_id;

-- name: read_moves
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
