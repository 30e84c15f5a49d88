-- The lines that a person reads, most important first.
SELECT * FROM rules ORDER BY position;
