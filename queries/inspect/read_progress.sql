-- How far the run has come, and its mean return over the :last episodes. If the task never ends,
-- also its reward a step over those and the unfinished one, or over 200 steps for each of the
-- :last if that is less, so that the figure is recent however long an episode is.
WITH recent AS MATERIALIZED (SELECT * FROM episodes ORDER BY episode DESC LIMIT :last),
now AS MATERIALIZED (
    SELECT measure, CAST(min(
        (SELECT tick FROM horizon),
        coalesce((SELECT first_tick + steps - 1 FROM episode ORDER BY episode DESC LIMIT 1), 0)
    ) AS INTEGER) AS steps
    FROM scoring
),
spans AS MATERIALIZED (
    SELECT steps, reward FROM reward_spans WHERE last_tick > (
        SELECT iif(measure = 'return', steps, max(
            steps - 200 * :last, (SELECT coalesce(min(last_tick - steps), 0) FROM recent)
        )) FROM now
    )
)
SELECT
    (SELECT coalesce(max(episode), 0) FROM recent) AS episodes, steps,
    (SELECT avg(total_reward) FROM recent) AS recent_return, measure,
    (SELECT sum(reward) / sum(steps) FROM spans) AS recent_reward_per_step,
    (SELECT sum(steps) FROM spans) AS recent_steps
FROM now;
