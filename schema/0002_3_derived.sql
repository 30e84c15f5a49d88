-- Conditions on an attribute that is computed from two others.

-- The condition's row in `feature_condition` names the first attribute. What it tests is
-- first + weight * second. With a weight of 0 it is 1 if both are present and equal, and else 0.
CREATE TABLE derived_condition (
    feature_id INTEGER NOT NULL REFERENCES feature,
    position INTEGER NOT NULL,
    second_attribute_id INTEGER NOT NULL REFERENCES attribute,
    weight REAL NOT NULL,
    text TEXT NOT NULL,  -- such as 'queue_a - queue_b'
    PRIMARY KEY (feature_id, position)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER derived_condition_no_update BEFORE UPDATE ON derived_condition
BEGIN SELECT raise(ABORT, 'derived_condition is append-only'); END;
CREATE TRIGGER derived_condition_no_delete BEFORE DELETE ON derived_condition
BEGIN SELECT raise(ABORT, 'derived_condition is append-only'); END;

-- The parts of each derived attribute in `feature_conditions`.
CREATE VIEW derived_attributes AS
SELECT
    feature_id, position, text AS attribute, first.name AS first_attribute,
    second.name AS second_attribute, weight
FROM feature_lives
JOIN derived_condition USING (feature_id)
JOIN feature_condition USING (feature_id, position)
JOIN attribute AS first USING (attribute_id)
JOIN attribute AS second ON second.attribute_id = second_attribute_id
WHERE member = 0;

DROP VIEW feature_conditions;

-- The conditions of live and removed features alike.
CREATE VIEW feature_conditions AS
SELECT
    feature_id, CAST(coalesce(text, attribute.name) AS TEXT) AS attribute,
    CAST(CASE
        WHEN op = '=' AND value IS NULL THEN 'is missing'
        WHEN op = '!=' AND value IS NULL THEN 'is not missing'
        ELSE op
    END AS TEXT) AS op,
    value, position
FROM feature_lives JOIN feature_condition USING (feature_id) JOIN attribute USING (attribute_id)
LEFT JOIN derived_condition USING (feature_id, position);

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
            SELECT iif(
                weight = 0, (first.value = second.value) IS TRUE, first.value + weight * second.value
            )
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
