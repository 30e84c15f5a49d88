-- The tick at which :count episodes were complete, and how many are complete in all.
-- An abandoned episode is closed between two steps.
SELECT
    coalesce((SELECT last_tick + 0.5 * (ending = 'abandoned') FROM episodes WHERE episode = :count), 0),
    coalesce((SELECT episode FROM episodes ORDER BY episode DESC LIMIT 1), 0);
