-- What was remarked on while a log was read.
SELECT * FROM log_note WHERE source_id = :source_id;
