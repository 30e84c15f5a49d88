-- What happened, step by step, in episode :episode?
SELECT
    step, action_name, probability, chosen_by, reward,
    (
        SELECT group_concat(attribute || ' = ' || CASE
            WHEN typeof(value) = 'real' AND value != CAST(CAST(value AS TEXT) AS REAL)
                THEN printf('%!.17g', value)
            ELSE coalesce(value, 'MISSING')
        END, ', ')
        FROM state_attributes WHERE state_id = steps.state_id
    ) AS state
FROM steps WHERE episode = :episode ORDER BY step;
