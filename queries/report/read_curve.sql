-- The return in at most :points blocks of episodes: its mean, and its standard deviation.
WITH size AS (SELECT (max(episode) + :points - 1) / :points AS episodes FROM episodes)
SELECT
    min(episode) AS first_episode, max(episode) AS episode, avg(total_reward) AS mean_return,
    sqrt(max(0, avg(total_reward * total_reward) - pow(avg(total_reward), 2))) AS deviation
FROM episodes
GROUP BY (episode - 1) / (SELECT episodes FROM size)
ORDER BY 1;
