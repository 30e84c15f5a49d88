-- How has the reward a step changed, by blocks of 1,000 steps? An unfinished episode counts too.
SELECT max(last_tick) AS steps, sum(reward) / sum(steps) AS reward_per_step
FROM reward_spans GROUP BY (last_tick - 1) / 1000 ORDER BY 1;
