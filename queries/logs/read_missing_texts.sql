-- The texts that a log was the first to name as missing values.
SELECT * FROM missing_text WHERE source_id = :source_id;
