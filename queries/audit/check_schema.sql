-- The policy is read through the views, so a changed view changes it as an edited row would.
SELECT NULL, 'sqlite_schema', 'name = ' || quote(made.name), 'the view is missing or was changed'
FROM replay.sqlite_schema AS made LEFT JOIN main.sqlite_schema AS found USING (name)
WHERE made.type = 'view' AND found.sql IS NOT made.sql
LIMIT 1;
