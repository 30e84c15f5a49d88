-- The range of each number that a live rule compares with a threshold, alone or as a part of a
-- derived attribute: in the fitted rows of the logs, and in the last :steps steps since.
WITH tested AS MATERIALIZED (
    SELECT DISTINCT attributes.attribute_id, attribute
    FROM feature_lives
    JOIN feature_condition AS test USING (feature_id)
    LEFT JOIN derived_condition USING (feature_id, position)
    JOIN attributes ON attributes.attribute_id IN (test.attribute_id, second_attribute_id)
    WHERE live AND op IN ('<=', '>')
),
recent AS MATERIALIZED (
    SELECT DISTINCT state_id FROM (
        SELECT state_id FROM step
        WHERE tick > (SELECT coalesce(max(last_tick), 0) FROM logs)
            AND tick <= (SELECT tick FROM horizon)
        ORDER BY tick DESC LIMIT :steps
    )
),
seen AS (
    SELECT attribute_id, value
    FROM tested CROSS JOIN recent CROSS JOIN state_value USING (state_id, attribute_id)
    UNION ALL
    SELECT attribute_id, value FROM log_value WHERE source_id = (SELECT max(source_id) FROM logs)
)
SELECT attribute, min(value) AS lowest, max(value) AS highest
FROM tested JOIN seen USING (attribute_id)
WHERE typeof(value) IN ('integer', 'real')
GROUP BY attribute_id ORDER BY attribute_id;
