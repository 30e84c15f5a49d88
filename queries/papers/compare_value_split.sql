-- Steps to the goal for each learner and maze, over all runs. An episode that never arrives counts
-- with the steps at which it was cut. The mean is over every evaluation episode. The other columns
-- use each run's first episode alone, so that they are over one trial a run, as in the paper.
WITH run_means AS (
    SELECT variant, seed, avg(steps) AS steps FROM evaluations GROUP BY variant, seed
),
means AS (
    SELECT
        variant, count(*) AS runs, avg(steps) AS mean,
        sqrt(max(avg(steps * steps) - avg(steps) * avg(steps), 0) / nullif(count(*) - 1, 0)) AS error
    FROM run_means GROUP BY variant
)
SELECT
    variant, runs, round(mean, 2) AS mean, round(error, 2) AS standard_error, min(steps) AS minimum,
    sum(ending = 'terminated') AS arrived,
    sum(steps = iif(variant LIKE '%A', 9, 8) AND ending = 'terminated') AS shortest
FROM means JOIN evaluations USING (variant)
WHERE episode = 1
GROUP BY variant;
