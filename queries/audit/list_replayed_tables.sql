-- The tables that a replay, attached as `replay`, must reproduce.
SELECT name FROM replay.sqlite_schema
WHERE type = 'table' AND name NOT IN ('run', 'run_event') AND name NOT LIKE 'sqlite_%'
    AND name IN (SELECT name FROM main.sqlite_schema)
ORDER BY rowid;
