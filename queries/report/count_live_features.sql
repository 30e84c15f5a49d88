-- In at most :points blocks of episodes: the features born and removed, and how many then lived.
WITH lives AS MATERIALIZED (SELECT * FROM feature_lives WHERE role = 'value' AND arity > 0),
changes AS (
    SELECT born_episode AS episode, 1 AS born, 0 AS removed FROM lives
    UNION ALL SELECT removed_episode, 0, 1 FROM lives WHERE NOT live
)
SELECT
    max(episode) AS episode, sum(born) AS born, sum(removed) AS removed,
    sum(sum(born - removed)) OVER (ORDER BY max(episode)) AS live
FROM changes
GROUP BY episode / ((SELECT max(episode) FROM changes) / :points + 1)
ORDER BY 1;
