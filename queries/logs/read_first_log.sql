-- The log that the run began with, if it began with one.
SELECT source_id FROM log_fit WHERE first_tick = 1;
