-- What happened, step by step, in episode :episode?
SELECT
    step, action_name, probability, chosen_by, reward,
    (
        SELECT group_concat(attribute || ' = ' || coalesce(value, 'MISSING'), ', ')
        FROM state_attributes WHERE state_id = steps.state_id
    ) AS state
FROM steps WHERE episode = :episode ORDER BY step;
