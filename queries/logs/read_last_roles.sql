-- The roles in the last log that was a table.
SELECT role, value FROM log_role WHERE source_id = (SELECT max(source_id) FROM log_role);
