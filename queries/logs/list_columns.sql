-- How each column of the last log was read.
SELECT name AS "column", role, type, distinct_values, missing
FROM log_columns
WHERE source_id = (SELECT max(source_id) FROM logs)
ORDER BY position;
