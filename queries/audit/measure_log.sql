-- The first and the last tick that the log should hold, and how many events have class counts.
SELECT
    first_kept_tick,
    coalesce((SELECT first_tick + steps - 1 FROM episode ORDER BY episode DESC LIMIT 1), 0),
    (SELECT count(DISTINCT event_id) FROM event_class_count)
FROM run;
