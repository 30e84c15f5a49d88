-- How many features were published and removed, and how many lived, by blocks of 100 episodes?
SELECT
    (episode + 99) / 100 * 100 AS up_to_episode, sum(change > 0) AS born,
    sum(change < 0) AS removed, sum(sum(change)) OVER (ORDER BY min(episode)) AS live
FROM feature_changes GROUP BY 1 ORDER BY 1;
