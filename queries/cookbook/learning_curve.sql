-- How have the return and the reward a step changed, by blocks of 100 episodes? `measure` says
-- which of the two scores the task. For one that never ends, see also reward_curve.
SELECT
    max(episode) AS episode, max(last_tick) AS steps, avg(total_reward) AS mean_return,
    sum(total_reward) / sum(steps) AS reward_per_step, (SELECT measure FROM scoring) AS measure
FROM episodes GROUP BY (episode - 1) / 100 ORDER BY 1;
