-- name: read_attributes
-- The attributes in state order, each with its read rule. The last three columns are JSON arrays.
SELECT
    name, kind, path, decoder, remembered, spaces,
    iif(kind = 'number', 'number', type) AS type,  -- A column that began empty is stored as mixed.
    (
        SELECT json_group_array(json_array(code, label))
        FROM attribute_label WHERE attribute_id = attribute.attribute_id
    ) AS labels,
    (
        SELECT json_group_array(text) FROM attribute_texts
        WHERE attribute_id = attribute.attribute_id AND role = 'missing'
    ) AS missing,
    (
        SELECT json_group_array(text) FROM attribute_texts
        WHERE attribute_id = attribute.attribute_id AND role = 'spelling'
    ) AS spellings
FROM attribute JOIN attribute_reading USING (attribute_id) ORDER BY attribute_id;

-- name: read_logged_texts
-- The texts that the logs have for attributes of the types `text` and `mixed`.
SELECT DISTINCT attribute_id, value FROM log_value JOIN attribute_reading USING (attribute_id)
WHERE type IN ('text', 'mixed') AND typeof(value) = 'text';

-- name: read_values_of_any_type
-- The values that an attribute function has given, in rules, the Q table and the first states.
WITH untyped AS (
    SELECT attribute_id FROM attribute JOIN attribute_reading USING (attribute_id)
    WHERE type = 'any' AND NOT remembered
),
known_states AS (
    SELECT state_id FROM table_state UNION SELECT state_id FROM state WHERE state_id <= 100
)
SELECT attribute_id, value FROM untyped JOIN feature_condition USING (attribute_id)
LEFT JOIN derived_condition USING (feature_id, position)
WHERE value NOTNULL AND weight IS NULL
UNION
SELECT attribute_id, value
FROM untyped CROSS JOIN known_states CROSS JOIN state_value USING (state_id, attribute_id)
WHERE value NOTNULL;

-- name: read_fractional_categories
-- The fractions that logs and rules have as values of an observed category.
WITH named AS (
    SELECT attribute_id, value FROM log_value
    UNION SELECT attribute_id, value FROM feature_condition
)
SELECT attribute_id, value FROM named JOIN attribute USING (attribute_id)
WHERE kind = 'category' AND NOT remembered AND typeof(value) = 'real';
