-- The views that depend on the horizon, as the statements that make TEMP copies of them.
SELECT 'CREATE TEMP' || substr(sql, length('CREATE') + 1)
FROM main.sqlite_schema WHERE type = 'view' AND name != 'horizon' ORDER BY rowid;
