-- The range of each number that a live rule compares with a threshold: in the fitted rows of the
-- logs, and in the last :steps steps.
WITH tested AS MATERIALIZED (
    SELECT attribute_id, attribute FROM attributes WHERE attribute IN (
        SELECT attribute FROM feature_lives JOIN feature_conditions USING (feature_id)
        WHERE live AND op IN ('<=', '>')
    )
),
recent AS MATERIALIZED (
    SELECT DISTINCT state_id FROM (
        SELECT state_id, chooser FROM step WHERE tick <= (SELECT tick FROM horizon)
        ORDER BY tick DESC LIMIT :steps
    )
    WHERE chooser != 3  -- not a log's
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
