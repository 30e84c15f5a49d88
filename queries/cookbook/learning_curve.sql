-- How has the return changed, by blocks of 100 episodes?
SELECT max(episode) AS episode, max(last_tick) AS steps, avg(total_reward) AS mean_return
FROM episodes GROUP BY (episode - 1) / 100 ORDER BY 1;
