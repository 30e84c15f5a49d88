-- The run's settings, the learner's scalars, the logs that were read, and the software that wrote
-- the file, each version with the first step that it took.
SELECT 'Settings' AS topic, name, value FROM settings
UNION ALL SELECT 'Parameters', name, value FROM parameters
UNION ALL SELECT 'Sources', name, 'SHA-256 ' || sha256 FROM source
WHERE source_id IN (SELECT source_id FROM source_row WHERE tick <= (SELECT tick FROM horizon))
UNION ALL SELECT * FROM (
    SELECT 'Versions', 'from step ' || (min(tick) + 1), detail FROM run_event
    WHERE kind = 'started' AND tick < (SELECT tick FROM horizon) + 0.5
    GROUP BY detail ORDER BY min(tick)
);
