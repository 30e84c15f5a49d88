-- The number and the hash of a log's rows, if it was a table of sequences.
SELECT * FROM log_table WHERE source_id = :source_id;
