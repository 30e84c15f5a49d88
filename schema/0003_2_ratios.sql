-- A derived attribute whose weight is infinite is the ratio first / second.

DROP VIEW rule_matches;

-- Which states each rule matches, live or not: those that fail none of its conditions. This is the
-- SQL twin of `Derived.of` and `Condition.holds`. A state whose values retention has dropped matches
-- nothing.
CREATE VIEW rule_matches AS
SELECT feature.feature_id, state.state_id
FROM feature, state
WHERE NOT EXISTS (
    SELECT 1
    FROM (
        SELECT feature_id, position, op, condition.value, iif(weight IS NULL, first.value, (
            SELECT CASE weight
                WHEN 0 THEN (first.value = second.value) IS TRUE
                WHEN 9e999 THEN CAST(first.value AS REAL) / second.value
                ELSE first.value + weight * second.value
            END
            FROM state_value AS second
            WHERE second.state_id = first.state_id AND second.attribute_id = second_attribute_id
        )) AS seen
        FROM feature_condition AS condition
        CROSS JOIN state_value AS first
            ON first.state_id = state.state_id AND first.attribute_id = condition.attribute_id
        LEFT JOIN derived_condition USING (feature_id, position)
        WHERE feature_id = feature.feature_id AND member = 0
    ) AS test
    WHERE CASE test.op
        WHEN '=' THEN seen IS test.value
        WHEN '!=' THEN seen IS NOT test.value
        WHEN '<=' THEN seen <= test.value
        WHEN '>' THEN seen > test.value
        WHEN 'in' THEN EXISTS (
            SELECT 1 FROM feature_condition AS member
            WHERE member.feature_id = test.feature_id AND member.position = test.position
                AND member.value IS seen
        )
    END IS NOT TRUE
) AND (
    EXISTS (SELECT 1 FROM state_value WHERE state_id = state.state_id)
    OR NOT EXISTS (SELECT 1 FROM attribute)
);
