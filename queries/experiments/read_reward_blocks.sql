-- On a run whose task never ends: what it earned, in at most 1,000 blocks of steps. The width is a
-- power of ten, so that the blocks of runs of any lengths nest.
WITH size AS MATERIALIZED (SELECT CAST(pow(10, max(length(:steps - 1) - 3, 0)) AS INTEGER) AS width)
SELECT width, max(last_tick) AS position, sum(steps) AS steps, sum(reward) AS reward
FROM size CROSS JOIN reward_spans GROUP BY (last_tick - 1) / width ORDER BY 2;
