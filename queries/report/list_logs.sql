-- The logs of decisions that the run was fitted to.
SELECT source, rows FROM logs ORDER BY source_id;
