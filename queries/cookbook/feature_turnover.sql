-- How many features were born and removed, and how many lived, by blocks of 100 episodes?
WITH changes AS (
    SELECT born_episode AS episode, 1 AS born, 0 AS removed
    FROM feature_lives WHERE role = 'value' AND arity > 0
    UNION ALL
    SELECT removed_episode, 0, 1
    FROM feature_lives WHERE role = 'value' AND arity > 0 AND NOT live
)
SELECT
    (episode + 99) / 100 * 100 AS up_to_episode, sum(born) AS born, sum(removed) AS removed,
    sum(sum(born - removed)) OVER (ORDER BY min(episode)) AS live
FROM changes GROUP BY 1 ORDER BY 1;
