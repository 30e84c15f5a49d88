-- On a run: all that tells it from another, but for its seed.
SELECT name, value FROM settings WHERE name NOT IN ('seed', 'env_kwargs')
UNION ALL
SELECT 'env_kwargs.' || argument.key, argument.value
FROM run, json_each(run.environment_kwargs) AS argument;
