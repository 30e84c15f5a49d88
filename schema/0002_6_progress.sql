-- How a run is scored, and when what it learned was published.

-- One row. A task is taken never to end while none of its episodes has terminated.
CREATE VIEW scoring AS
SELECT CAST(iif(
    EXISTS (SELECT 1 FROM episode WHERE first_tick <= (SELECT tick FROM horizon))
        AND NOT EXISTS (SELECT 1 FROM episodes WHERE ending = 'terminated'),
    'reward a step', 'return'
) AS TEXT) AS measure;

-- All that was earned: a row for each step, or for a whole episode whose steps were dropped.
CREATE VIEW reward_spans AS
SELECT episode, tick AS last_tick, CAST(1 AS INTEGER) AS steps, reward
FROM step WHERE tick <= (SELECT tick FROM horizon)
UNION ALL
SELECT episode, CAST(last_tick AS INTEGER), steps, total_reward FROM episodes
WHERE last_tick < (SELECT first_kept_tick FROM run) AND (SELECT first_kept_tick FROM run) > 1;

-- A change stamped after `after_tick` and up to `policy_tick` joined the published policy at
-- `tick`. Until the first contest every change joined it at once, which the tick 0 stands for.
CREATE VIEW publications AS
WITH promotions AS (
    SELECT tick, policy_tick, max(policy_tick) OVER (
        ORDER BY contest_id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS after_tick
    FROM contests WHERE promoted
),
spans (after_tick, policy_tick, tick) AS (
    SELECT -1, coalesce(min(policy_tick), 9e999), 0 FROM promotions
    UNION ALL SELECT after_tick, policy_tick, tick FROM promotions WHERE policy_tick > after_tick
)
SELECT
    CAST(after_tick AS REAL) AS after_tick, CAST(policy_tick AS REAL) AS policy_tick,
    CAST(tick AS NUMERIC) AS tick
FROM spans;

-- When each feature joined (1) and left (-1) the published policy.
CREATE VIEW feature_changes AS
WITH joined AS MATERIALIZED (
    SELECT
        feature_id, born_episode, born_tick, removed_episode, removed_tick,
        iif(origin = 'adopted', max(born_tick, publications.tick), born_tick) AS tick
    FROM feature_lives
    LEFT JOIN publications ON born_tick > after_tick AND born_tick <= policy_tick
    WHERE role = 'value' AND arity > 0
),
published AS (SELECT * FROM joined WHERE tick <= coalesce(removed_tick, tick))
SELECT feature_id, CAST(tick AS NUMERIC) AS tick, CAST(iif(tick = born_tick, born_episode, (
    SELECT episode FROM episode
    WHERE episode >= born_episode AND first_tick + steps > published.tick ORDER BY episode LIMIT 1
)) AS INTEGER) AS episode, CAST(1 AS INTEGER) AS change
FROM published
UNION ALL
SELECT feature_id, removed_tick, removed_episode, CAST(-1 AS INTEGER)
FROM published WHERE removed_tick IS NOT NULL;
