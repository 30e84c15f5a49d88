-- The actions, first those that the last 10,000 steps took most often.
SELECT action_id FROM actions LEFT JOIN (
    SELECT action_id, count(*) AS steps FROM (
        SELECT action_id FROM step WHERE tick <= (SELECT tick FROM horizon)
        ORDER BY tick DESC LIMIT 10000
    ) GROUP BY action_id
) USING (action_id)
ORDER BY steps DESC, action_id;
