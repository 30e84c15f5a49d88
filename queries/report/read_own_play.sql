-- What the published draft earned when it played itself, for each way of choosing that it tried.
-- The measure is that of the latest contest: the return, or the reward a step.
WITH scoring AS MATERIALIZED (
    SELECT coalesce(
        (SELECT measure FROM contests WHERE measure IS NOT NULL ORDER BY contest_id DESC LIMIT 1),
        'reward a step'
    ) AS measure
),
scores AS (
    SELECT way, measure, iif(measure = 'return', reward, reward / steps) AS score
    FROM legs JOIN published_policy USING (policy_tick), scoring
    WHERE from_start OR measure != 'return'
)
SELECT
    way, measure, count(*) AS legs, avg(score) AS mean, min(score) AS lowest,
    max(score) AS highest
FROM scores GROUP BY way ORDER BY way;
