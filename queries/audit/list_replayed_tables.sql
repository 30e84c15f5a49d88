-- The tables that a replay, attached as `replay`, must reproduce. The two left out describe the run
-- and its starts and stops, which do not follow from the steps.
SELECT name FROM replay.sqlite_schema
WHERE type = 'table' AND name NOT IN ('run', 'run_event')
    AND name NOT LIKE 'sqlite_%'
ORDER BY rowid;
