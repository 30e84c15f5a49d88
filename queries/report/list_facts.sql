-- The run's settings, the learner's scalars, the logs that were read, and the software that wrote
-- the file, each version with the first step that it took.
SELECT 'Settings' AS topic, name, value FROM settings
UNION ALL SELECT 'Parameters', name, value FROM parameters
UNION ALL SELECT 'Sources', source, 'SHA-256 ' || sha256 FROM logs
UNION ALL SELECT * FROM (
    SELECT 'Versions', 'from step ' || (min(tick) + 1), detail FROM run_event
    WHERE kind = 'started' AND tick < (SELECT tick FROM horizon) + 0.5
    GROUP BY detail ORDER BY min(tick)
);
