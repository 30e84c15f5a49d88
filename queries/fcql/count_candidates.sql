-- Construct the candidates that the state :state_id prompts, and count the Q-table states of each
-- reward class that they match. :matching is a JSON array of the features that match the state.
DELETE FROM candidates;
DELETE FROM class_counts;

INSERT INTO candidates (arity, parent_id, first_attribute_id, first_value, attribute_id, value)
WITH state_rows AS (
    SELECT attribute_id, coalesce(value, x'') AS value FROM state_value WHERE state_id = :state_id
),
pairs AS (
    SELECT 2, NULL, first.attribute_id, first.value, second.attribute_id, second.value
    FROM state_rows AS first JOIN state_rows AS second ON first.attribute_id < second.attribute_id
),
extensions AS (
    SELECT arity + 1, feature_id, NULL, NULL, attribute_id, value
    FROM feature, state_rows
    WHERE feature_id IN (SELECT value FROM json_each(:matching)) AND attribute_id NOT IN (
        SELECT attribute_id FROM feature_condition
        LEFT JOIN derived_condition USING (feature_id, position)
        WHERE feature_id = feature.feature_id AND weight IS NULL
    )
)
-- Candidate ids follow this order, which is the order that breaks ties.
SELECT * FROM pairs UNION ALL SELECT * FROM extensions ORDER BY 1, 2, 3, 5;

INSERT INTO class_counts
SELECT candidate_id, class, coalesce(states, 0), total
FROM candidates
CROSS JOIN class_totals
LEFT JOIN pair_counts USING (first_attribute_id, first_value, attribute_id, value, class)
WHERE parent_id IS NULL;

INSERT INTO class_counts
WITH parent_states AS MATERIALIZED (
    SELECT parent.value AS parent_id, state_id, reward_class AS class
    FROM json_each(:matching) AS parent CROSS JOIN table_state
    WHERE EXISTS (
        SELECT 1 FROM feature_matches
        WHERE feature_id = parent.value AND state_id = table_state.state_id
    )
),
matches AS (
    SELECT candidate_id, class, count(*) AS matched
    FROM candidates
    CROSS JOIN parent_states USING (parent_id)
    CROSS JOIN state_value USING (state_id, attribute_id)
    WHERE parent_id IS NOT NULL AND coalesce(state_value.value, x'') = candidates.value
    GROUP BY candidate_id, class
)
SELECT candidate_id, class, coalesce(matched, 0), total
FROM candidates CROSS JOIN class_totals LEFT JOIN matches USING (candidate_id, class)
WHERE parent_id IS NOT NULL;
