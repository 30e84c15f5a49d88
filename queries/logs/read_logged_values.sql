-- The values that the fitted rows have, unless the run has learned in an environment since.
SELECT attribute_id, value FROM log_value
WHERE source_id = (
    SELECT source_id FROM logs
    WHERE last_tick = (SELECT max(tick) FROM step WHERE tick <= (SELECT tick FROM horizon))
)
ORDER BY attribute_id, position;
