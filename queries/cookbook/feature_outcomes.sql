-- Over the whole log, what did each action earn where feature :feature matches?
SELECT action_name, count(*) AS steps, avg(reward) AS mean_reward, sum(terminated) AS terminated
FROM steps
WHERE state_id IN (SELECT state_id FROM rule_matches WHERE feature_id = :feature)
GROUP BY action ORDER BY action;
