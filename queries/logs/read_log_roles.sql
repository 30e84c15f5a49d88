-- The roles that a log's columns were given.
SELECT * FROM log_role WHERE source_id = :source_id;
