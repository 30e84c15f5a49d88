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
    WHERE legs.draft_id IS published_policy.draft_id AND (from_start OR measure != 'return')
)
SELECT
    way, measure, count(*) AS legs, mean, min(score) AS lowest, max(score) AS highest,
    -- Half of a 95% interval. The factor is close to Student's t from three legs on.
    (1.96 + 2.4 / (count(*) - 1.97))
        * sqrt(total((score - mean) * (score - mean)) / (count(*) - 1) / count(*))
        * nullif(count(*) > 2, 0) AS margin
FROM (SELECT *, avg(score) OVER (PARTITION BY way) AS mean FROM scores) GROUP BY way ORDER BY way;
