-- How the first log read each attribute's column, which is how all later rows must be read.
SELECT name, type FROM log_column
WHERE role = 'attribute' AND source_id = (SELECT source_id FROM log_fit WHERE first_tick = 1);
