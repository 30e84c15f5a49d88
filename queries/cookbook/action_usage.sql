-- How often was each action taken, and what did it earn?
SELECT
    action_name, count(*) AS steps, count(*) * 1.0 / sum(count(*)) OVER () AS share,
    avg(reward) AS mean_reward
FROM steps GROUP BY action ORDER BY action;
