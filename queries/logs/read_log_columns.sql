-- How a log's columns were read.
SELECT * FROM log_column WHERE source_id = :source_id;
