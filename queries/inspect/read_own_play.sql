-- What the published policy earned in legs that did not choose it: those after the contest that
-- published it, and after the last steering. No leg chose a starting policy, so all of its count.
-- While another policy is published, the starting one has a row too, as a yardstick.
-- The measure is that of the latest contest: the return, or the reward a step.
WITH scoring AS MATERIALIZED (
    SELECT coalesce(
        (SELECT measure FROM contests WHERE measure IS NOT NULL ORDER BY contest_id DESC LIMIT 1),
        'reward a step'
    ) AS measure
),
starts AS MATERIALIZED (SELECT draft_id FROM draft_figure WHERE name = 'given'),
published AS MATERIALIZED (
    SELECT
        tick, policy_tick, draft_id, way, draft_id IN starts AS is_start,
        (SELECT coalesce(max(tick), 0) FROM steering_events) AS steered_tick
    FROM contests WHERE contest_id = (SELECT contest_id FROM published_policy)
),
scores AS (
    SELECT
        measure, iif(measure = 'return', reward, reward / steps) AS score,
        CASE
            WHEN legs.draft_id IN starts AND NOT is_start THEN 'start'
            WHEN legs.tick <= steered_tick THEN NULL
            WHEN legs.draft_id IN starts THEN 'published'
            WHEN legs.tick > published.tick AND legs.way = published.way
                AND legs.policy_tick = published.policy_tick AND legs.draft_id IS published.draft_id
                THEN 'published'
        END AS player
    FROM legs, published, scoring WHERE from_start OR measure != 'return'
)
SELECT
    player, measure, count(*) AS legs, mean, min(score) AS lowest, max(score) AS highest,
    -- Half of a 95% interval. The factor is close to Student's t from three legs on.
    (1.96 + 2.4 / (count(*) - 1.97))
        * sqrt(total((score - mean) * (score - mean)) / (count(*) - 1) / count(*))
        * nullif(count(*) > 2, 0) AS margin
FROM (SELECT *, avg(score) OVER (PARTITION BY player) AS mean FROM scores WHERE player NOTNULL)
GROUP BY player ORDER BY player;
