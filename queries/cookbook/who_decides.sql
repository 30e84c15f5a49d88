-- What share of the steps did features, the Q table and chance decide, by blocks of 100 episodes?
SELECT
    max(episode) AS episode, avg(chosen_by = 'feature') AS by_feature,
    avg(chosen_by = 'table') AS by_table, avg(chosen_by = 'random') AS at_random,
    avg(chosen_by = 'log') AS from_log
FROM steps GROUP BY (episode - 1) / 100 ORDER BY 1;
