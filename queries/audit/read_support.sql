-- What each action earned in the steps that collect_matched_steps found.
SELECT
    action, action_name, count(*) AS steps, avg(reward) AS mean_reward, min(reward) AS least_reward,
    max(reward) AS greatest_reward, sum(ending = 1) AS terminated
FROM matched_steps CROSS JOIN step USING (tick) CROSS JOIN actions USING (action_id)
GROUP BY action_id ORDER BY action_id;
