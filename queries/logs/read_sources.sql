-- The logs that the run has taken in, oldest first.
SELECT source_id, name, sha256, content_sha256, steps, min_support, first_tick, last_tick
FROM source JOIN log_fit USING (source_id)
ORDER BY source_id;
